apiVersion: v1
kind: ServiceAccount
metadata:
  name: planwatch
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: planwatch}
{{- $only := .Values.watchNamespace }}
{{- $files := list "rbac/cluster" "rbac/plans" }}
{{- range include "planwatch.writes" . | fromJsonArray }}{{ $files = append $files (print "rbac/" .) }}{{ end }}
{{- if .Values.listPods }}{{ $files = append $files "rbac/pods" }}{{ end }}
{{- if and .Values.listPods .Values.rehearsal }}{{ $files = append $files "rbac/rehearsal" }}{{ end }}
{{- if .Values.accessReviews }}{{ $files = append $files "rbac/reviews" }}{{ end }}
{{- if .Values.readSettings }}{{ $files = append $files "rbac/settings" }}{{ end }}
{{- if $only }}{{ $files = append $files "overlays/namespaced/rbac" }}{{ end }}
{{- range $files }}
{{- range include "planwatch.load" (list $ .) | fromJsonArray }}
  {{- /* The controller gives up an unconfined permission only if its role has the rule for that. */}}
  {{- if and .rules $.Values.allowUnconfined (not (include "planwatch.policies" $)) }}
    {{- $rules := list }}
    {{- range .rules }}{{ if not (has "give-up" .verbs) }}{{ $rules = append $rules . }}{{ end }}{{ end }}
    {{- $_ := set . "rules" $rules }}
  {{- end }}
  {{- /* For one namespace, the changes of config/overlays/namespaced. */}}
  {{- $id := and $only (print .kind "/" .metadata.name) }}
  {{- if has $id (list "ClusterRoleBinding/planwatch-plans" "ClusterRoleBinding/planwatch-status") }}
    {{- $_ := set . "kind" "RoleBinding" }}
    {{- $_ := set .metadata "namespace" $only }}
  {{- else if has $id (list "ClusterRole/planwatch-cluster") }}
    {{- range .rules }}{{ if has "namespaces" .resources }}{{ $_ := set . "resourceNames" (list $only) }}{{ end }}{{ end }}
  {{- else if has $id (list "ClusterRole/planwatch-plans") }}
    {{- $_ := dict "apiGroups" (list "") "resources" (list "pods") "verbs" (list "list" "watch") | append .rules | set . "rules" }}
  {{- end }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- range $namespace := .Values.logNamespaces }}
{{- range include "planwatch.load" (list $ "components/logs/rbac") | fromJsonArray }}
  {{- $_ := set .metadata "namespace" $namespace }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
