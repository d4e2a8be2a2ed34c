apiVersion: 1
groups:
  - name: garden
    folder: Garden
    interval: 5m
    rules:
      - uid: dry
        title: Dry soil
        for: 1h
        condition: B
        labels: {bed: "{{ $$labels.bed }}"}
        annotations: {summary: "Water {{ $labels.bed }}"}
        data:
          - {refId: A, datasourceUid: victoriametrics, relativeTimeRange: {from: 600, to: 0}, model: {expr: ((soil)), instant: true}}
          - {refId: B, datasourceUid: __expr__, model: {type: math, expression: $A < 10}}
contactPoints:
  - name: phone
    receivers:
      - {uid: phone, type: webhook, settings: {url: "${PHONE_URL}"}}
policies:
  - receiver: phone
