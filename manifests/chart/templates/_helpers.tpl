{{/* The objects in one file of config/, as a JSON list, labelled and moved to the release's namespace. */}}
{{- define "planwatch.load" -}}
{{- $root := first . -}}
{{- $path := printf "config/%s.yaml" (last .) -}}
{{- $objects := list -}}
{{- range $root.Files.Get $path | required (printf "%s is missing: the chart's config must link to the repository's" $path) | splitList "\n---\n" -}}
  {{- $object := fromYaml . -}}
  {{- $_ := set $object.metadata "labels" (dict "app.kubernetes.io/name" "planwatch") -}}
  {{- range concat (list $object.metadata) ($object.subjects | default list) -}}
    {{- if eq (get . "namespace") "planwatch" }}{{ $_ := set . "namespace" $root.Release.Namespace }}{{ end -}}
  {{- end -}}
  {{- $objects = append $objects $object -}}
{{- end -}}
{{- toJson $objects -}}
{{- end -}}

{{/* Not empty if the cluster has admission policies. */}}
{{- define "planwatch.policies" -}}
{{- if semverCompare ">=1.30.0-0" .Capabilities.KubeVersion.Version }}true{{ end -}}
{{- end -}}

{{/* Not empty if planwatch writes the conditions. */}}
{{- define "planwatch.status" -}}
{{- if and .Values.planStatus (or (include "planwatch.policies" .) .Values.allowUnconfined) }}true{{ end -}}
{{- end -}}

{{/* Not empty if planwatch keeps the columns. */}}
{{- define "planwatch.columns" -}}
{{- if kindIs "string" .Values.planColumns -}}
  {{- if and .Values.planStatus (include "planwatch.policies" .) (not .Values.watchNamespace) }}true{{ end -}}
{{- else if .Values.planColumns -}}
  {{- if not .Values.planStatus }}{{ fail "planColumns needs planStatus, since the columns show the conditions" }}{{ end -}}
  {{- if not (include "planwatch.status" .) }}{{ fail "below Kubernetes 1.30, planColumns needs allowUnconfined: no policy confines the permission to patch the Plan CRD, which is root on every node" }}{{ end -}}
  true
{{- end -}}
{{- end -}}

{{/* The writes that are on. Each has a role, and a policy of the same name. */}}
{{- define "planwatch.writes" -}}
{{- list (empty (include "planwatch.status" .) | ternary "" "status") (empty (include "planwatch.columns" .) | ternary "" "columns") | compact | toJson -}}
{{- end -}}
