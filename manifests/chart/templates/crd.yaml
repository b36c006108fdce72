{{- /* A template, because Helm never upgrades what is in crds/. */ -}}
{{- $crd := include "planwatch.load" (list . "crd/planreports") | fromJsonArray | first }}
{{- if .Values.crd.keep }}
  {{- $_ := set $crd.metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
{{- end }}
{{ toYaml $crd }}
