- type: calendar
- type: weather
  location: Lerwick, United Kingdom
- type: rss
  feeds: [{url: "https://feeds.example.com/crops.xml"}]
- type: bookmarks
  groups: [{links: [{title: Seeds, url: "https://seeds.example.com", icon: /assets/logo.png}]}]
