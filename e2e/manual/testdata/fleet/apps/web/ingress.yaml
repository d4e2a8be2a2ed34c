# The README shows what croft check says of the misspelt variable.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: web
  namespace: web
spec:
  rules:
    - host: web.${DOMIAN}
