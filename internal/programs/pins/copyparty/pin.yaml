# Python comes from conda-forge, and Copyparty itself from requirements.txt.
image: ghcr.io/9001/copyparty-ac:1.20.26
conda:
  packages: [python==3.13.16, jinja2==3.1.6, pip==26.2.1]
  # -I ignores PYTHONUNBUFFERED, and without -u the log arrives in blocks of 8 KB.
  command: [python, -I, -u, -m, copyparty]
