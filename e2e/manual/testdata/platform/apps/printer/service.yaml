apiVersion: v1
kind: Service
metadata: {name: printer}
spec:
  selector: {app: printer}
  ports: [{port: 631}]
