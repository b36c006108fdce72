{{- if include "planwatch.policies" . }}
{{- range append (include "planwatch.writes" . | fromJsonArray) "events" }}
{{- range include "planwatch.load" (list $ (print "policy/" .)) | fromJsonArray }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
{{- end }}
