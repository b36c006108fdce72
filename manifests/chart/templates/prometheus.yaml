{{- range $file, $wanted := dict "servicemonitor" .Values.serviceMonitor "rules" .Values.prometheusRule }}
{{- if $wanted.enabled }}
{{- $object := include "planwatch.load" (list $ (print "prometheus/" $file)) | fromJsonArray | first }}
{{- $_ := merge $object.metadata.labels ($wanted.labels | default dict) }}
{{- with $wanted.runbookUrl }}
  {{- range $rule := (first $object.spec.groups).rules }}
    {{- $_ := splitList "#" $rule.annotations.runbook_url | last | print $wanted.runbookUrl "#" | set $rule.annotations "runbook_url" }}
  {{- end }}
{{- end }}
---
{{ toYaml $object }}
{{- end }}
{{- end }}
