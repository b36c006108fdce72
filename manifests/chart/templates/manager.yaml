{{- $values := .Values }}
{{- $deployment := include "planwatch.load" (list . "manager/deployment") | fromJsonArray | first }}
{{- $pod := $deployment.spec.template.spec }}
{{- $_ := set $pod "nodeSelector" $values.nodeSelector }}
{{- $_ := concat $pod.tolerations ($values.extraTolerations | default list) | set $pod "tolerations" }}
{{- range $values.image.pullSecrets }}
  {{- $_ := dict "name" . | append ($pod.imagePullSecrets | default list) | set $pod "imagePullSecrets" }}
{{- end }}
{{- range $field, $value := dict "affinity" $values.affinity "topologySpreadConstraints" $values.topologySpreadConstraints "priorityClassName" $values.priorityClassName "securityContext" $values.podSecurityContext "volumes" $values.extraVolumes }}
  {{- if $value }}{{ $_ := set $pod $field $value }}{{ end }}
{{- end }}

{{- $metadata := $deployment.spec.template.metadata }}
{{- range $key, $value := $values.podLabels }}
  {{- if hasKey $metadata.labels $key }}{{ fail (printf "podLabels cannot set %s, by which the Deployment and the Service find the pod" $key) }}{{ end }}
  {{- $_ := set $metadata.labels $key $value }}
{{- end }}
{{- with $values.podAnnotations }}{{ $_ := set $metadata "annotations" . }}{{ end }}

{{- $container := first $pod.containers }}
{{- range $field, $value := dict "securityContext" $values.securityContext "volumeMounts" $values.extraVolumeMounts }}
  {{- if $value }}{{ $_ := set $container $field $value }}{{ end }}
{{- end }}
{{- $_ := concat $container.env ($values.extraEnv | default list) | set $container "env" }}
{{- $_ := printf "%s:%s" $values.image.repository ($values.image.tag | default .Chart.AppVersion) | set $container "image" }}
{{- $_ := set $container "imagePullPolicy" $values.image.pullPolicy }}
{{- $_ := set $container "resources" $values.resources }}
{{- $args := list
  (print "--grace=" $values.grace)
  (print "--log-format=" $values.logFormat)
  (include "planwatch.status" . | empty | not | printf "--plan-status=%t")
  (include "planwatch.columns" . | empty | not | printf "--plan-columns=%t") }}
{{- with $values.rehearseEvery }}{{ $args = append $args (print "--rehearse-every=" .) }}{{ end }}
{{- with $values.watchNamespace }}{{ $args = append $args (print "--namespace=" .) }}{{ end }}
{{- range $values.ignore }}{{ $args = append $args (print "--ignore=" .) }}{{ end }}
{{- if $values.probe }}
  {{- $args = append $args "--probe" }}
  {{- range $values.registries }}{{ $args = append $args (print "--registry=" .) }}{{ end }}
{{- end }}
{{- $args = concat $container.args $args }}
{{- /* planwatch refuses these twice, and the roles and the probes follow the chart's own. */}}
{{- range $values.extraArgs }}
  {{- if regexMatch "^(-n|--(listen|grace|rehearse-every|log-format|plan-status|plan-columns|namespace)(=|$))" . }}
    {{- fail (printf "extraArgs cannot hold %s: the chart sets that flag from its values" .) }}
  {{- end }}
{{- end }}
{{- $_ := concat $args ($values.extraArgs | default list) | set $container "args" }}
{{ toYaml $deployment }}
---
{{ include "planwatch.load" (list . "manager/service") | fromJsonArray | first | toYaml }}
