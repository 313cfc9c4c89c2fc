apiVersion: v1
kind: Service
metadata:
  name: eventrules-webhooks
  namespace: eventrules
  labels:
    app.kubernetes.io/name: eventrules
spec:
  selector:
    app.kubernetes.io/name: eventrules
  ports:
    - name: webhooks
      port: 80
      targetPort: webhooks # By name, so that a rollout sends nothing to an old pod that lacks the port.
