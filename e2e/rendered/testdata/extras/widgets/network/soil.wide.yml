- type: custom-api
  title: Soil
  url: ${METRICS_URL}/api/v1/query?query=((soil))
  headers: {Authorization: Bearer ${SOIL_TOKEN}}
  template: |
    <p>{{ len (.JSON.Array "data.result") }} beds</p>
