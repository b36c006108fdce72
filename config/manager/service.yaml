apiVersion: v1
kind: Service
metadata:
  name: planwatch
  namespace: planwatch
spec:
  selector: {app.kubernetes.io/name: planwatch}
  # The metrics say that it is not ready, so they must stay reachable then.
  publishNotReadyAddresses: true
  ports:
  - {name: metrics, port: 8080, targetPort: metrics}
