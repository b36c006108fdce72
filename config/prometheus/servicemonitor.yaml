apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: planwatch
  namespace: planwatch
  labels:
    app.kubernetes.io/name: planwatch
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: planwatch
  endpoints:
    - port: metrics
      interval: 30s
      # Otherwise `namespace` is planwatch's own, and the Plan's is renamed to `exported_namespace`.
      honorLabels: true
