{{- range $file, $wanted := dict "servicemonitor" .Values.serviceMonitor "rules" .Values.prometheusRule }}
{{- if $wanted.enabled }}
{{- $object := include "planwatch.load" (list $ (print "prometheus/" $file)) | fromJsonArray | first }}
{{- $_ := merge $object.metadata.labels ($wanted.labels | default dict) }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
