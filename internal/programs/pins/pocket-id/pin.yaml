# Only a cluster runs it. Its tags are not Go module versions, and its pages need a JavaScript build.
# Before v2.14.0, the API for a client's secrets is another.
image: ghcr.io/pocket-id/pocket-id:v2.14.0
imageOnly: true
