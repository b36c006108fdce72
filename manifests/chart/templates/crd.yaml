{{- /* A template, because Helm never upgrades what is in crds/. */ -}}
{{- $crd := include "planwatch.load" (list . "crd/planreports") | fromJsonArray | first }}
{{- if .Values.crd.keep }}
  {{- $_ := set $crd.metadata.annotations "helm.sh/resource-policy" "keep" }}
{{- else }}
  {{- $_ := unset $crd.metadata "annotations" }}
{{- end }}
{{ toYaml $crd }}
