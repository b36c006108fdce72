{{- $values := .Values }}
{{- $deployment := include "planwatch.load" (list . "manager/deployment") | fromJsonArray | first }}
{{- $pod := $deployment.spec.template.spec }}
{{- $_ := set $pod "nodeSelector" $values.nodeSelector }}
{{- $_ := concat $pod.tolerations ($values.extraTolerations | default list) | set $pod "tolerations" }}
{{- range $values.image.pullSecrets }}
  {{- $_ := dict "name" . | append ($pod.imagePullSecrets | default list) | set $pod "imagePullSecrets" }}
{{- end }}

{{- $container := first $pod.containers }}
{{- $_ := printf "%s:%s" $values.image.repository ($values.image.tag | default .Chart.AppVersion) | set $container "image" }}
{{- $_ := set $container "imagePullPolicy" $values.image.pullPolicy }}
{{- $_ := set $container "resources" $values.resources }}
{{- $args := list
  (print "--grace=" $values.grace)
  (print "--log-format=" $values.logFormat)
  (printf "--plan-status=%t" $values.planStatus)
  (include "planwatch.columns" . | empty | not | printf "--plan-columns=%t") }}
{{- with $values.watchNamespace }}{{ $args = append $args (print "--namespace=" .) }}{{ end }}
{{- range $values.ignore }}{{ $args = append $args (print "--ignore=" .) }}{{ end }}
{{- if $values.probe }}
  {{- $args = append $args "--probe" }}
  {{- range $values.registries }}{{ $args = append $args (print "--registry=" .) }}{{ end }}
{{- end }}
{{- $_ := concat $container.args $args | set $container "args" }}
{{ toYaml $deployment }}
---
{{ include "planwatch.load" (list . "manager/service") | fromJsonArray | first | toYaml }}
