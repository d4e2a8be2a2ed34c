# The index of every chart repository. It only has to be valid, because the lab installs releases without their charts.
apiVersion: v1
entries: {}
