#!/usr/bin/python3
"""Stands in for k3s, in what the hosts' scripts rely on.

- A server renews a certificate only as it starts, and only with under 120 days left. An agent's are new at each start.
- A server's datastore keeps its first agent token. Another one goes to the passwd file, and the next start is fatal.
- An agent trusts the authority that it joined under, and the server knows each node by a password.
- flannel's routes are added only at the start, and a pod outlives k3s, with a volume mounted.

`k3s age DAYS` is not k3s's: it leaves the certificates that many days.
"""
import base64
import http.server
import json
import os
import pathlib
import secrets
import signal
import socket
import ssl
import subprocess
import sys
import urllib.error
import urllib.request

DATA = pathlib.Path("/var/lib/rancher/k3s")
TLS, AGENT = DATA / "server/tls", DATA / "agent"
DATASTORE, PASSWD = DATA / "server/db/state.db", DATA / "server/cred/passwd"


def shell(command):
    return subprocess.run(command, shell=True, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL).returncode == 0


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def certify(path, days, options=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    assert shell(f"openssl req -x509 -newkey ed25519 -nodes -subj /CN={path.stem} -days {days} "
                 f"-keyout {path.with_suffix('.key')} -out {path} {options}")


def certify_server(days, is_due):
    for name in "client-admin", "serving-kube-apiserver":
        if is_due(TLS / f"{name}.crt"):
            certify(TLS / f"{name}.crt", days, f"-CA {TLS}/server-ca.crt -CAkey {TLS}/server-ca.key "
                    f"-addext subjectAltName=IP:{config['node-ip']}")


class Supervisor(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        status, body = 200, (TLS / "server-ca.crt").read_bytes()
        if self.path != "/cacerts" and self.headers["Authorization"] != basic(config["agent-token"]):
            status = 401
        elif node := self.headers["k3s-Node-Name"]:
            stored, password = json.loads(DATASTORE.read_text()), self.headers["k3s-Node-Password"]
            status = 200 if stored["nodes"].setdefault(node, password) == password else 403
            write(DATASTORE, json.dumps(stored))
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def basic(token):
    return "Basic " + base64.b64encode(f"node:{token}".encode()).decode()


def start_server():
    passwd = f"{config['agent-token']},node,node,k3s:agent\n"
    if not DATASTORE.exists():
        write(DATASTORE, json.dumps({"passwd": passwd, "nodes": {}}))
        for name in "server-ca", "client-ca":
            certify(TLS / f"{name}.crt", 3650)
    if PASSWD.exists() and PASSWD.read_text() != json.loads(DATASTORE.read_text())["passwd"]:
        sys.exit(f"{PASSWD} newer than datastore and could cause a cluster outage.")
    write(PASSWD, passwd)
    if config.get("secrets-encryption"):
        write(DATA / "server/cred/encryption-config.json", "{}")
    certify_server(365, lambda path: not shell(f"openssl x509 -checkend {120 * 86400} -in {path}"))
    server = http.server.HTTPServer(("", 6443), Supervisor, bind_and_activate=False)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(TLS / "serving-kube-apiserver.crt", TLS / "serving-kube-apiserver.key")
    server.socket = context.wrap_socket(socket.create_server(("", 6443)), server_side=True)
    return server.serve_forever


def join():
    password, trusted = pathlib.Path("/etc/rancher/node/password"), AGENT / "server-ca.crt"
    if not password.exists():
        write(password, secrets.token_hex())
    context = ssl.create_default_context(cafile=trusted) if trusted.exists() else ssl._create_unverified_context()
    headers = {"Authorization": basic(config["token"]), "k3s-Node-Name": config["node-name"],
               "k3s-Node-Password": password.read_text()}
    try:
        request = urllib.request.Request(config["server"] + "/v1-k3s/server-ca.crt", headers=headers)
        write(trusted, urllib.request.urlopen(request, context=context).read().decode())
    except urllib.error.HTTPError as refusal:
        sys.exit("Node password rejected" if refusal.code == 403 else "not authorized")
    return signal.pause


def start_flannel_and_pod():
    shell(f"ip link add flannel.1 type vxlan id 1 dstport 8472 dev {config['flannel-iface']} nolearning")
    assert shell("ip link set flannel.1 up && ip route replace 10.42.9.0/24 dev flannel.1")
    volume, mount, shim = DATA / "storage/pvc-1_notes_data", "/var/lib/kubelet/pods/1/my volume", DATA / "data/1/bin"
    if not shell(f"mountpoint '{mount}'"):
        assert shell(f"mkdir -p {volume} '{mount}' {shim} && mount --bind {volume} '{mount}' && "
                     f"cp /bin/dash {shim}/containerd-shim-runc-v2")
        subprocess.Popen([shim / "containerd-shim-runc-v2", "-c", "sleep 424242; exit"])


if sys.argv[1] == "--version":
    print("k3s version v1.36.3+k3s1 (0)")
    sys.exit()
lines = pathlib.Path("/etc/rancher/k3s/config.yaml").read_text().splitlines()
config = {key: value.strip('"') for key, _, value in (line.partition(": ") for line in lines)}
if sys.argv[1] == "age":
    certify(AGENT / "client-kubelet.crt", sys.argv[2])
    certify_server(sys.argv[2], pathlib.Path.exists)
    sys.exit()

if shell("nft list table inet croft"):
    write(pathlib.Path("/run/k3s-guarded"), sys.argv[1] + "\n")
run = start_server() if sys.argv[1] == "server" else join()
certify(AGENT / "client-kubelet.crt", 365)
start_flannel_and_pod()
socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM).sendto(b"READY=1", os.environ["NOTIFY_SOCKET"])
run()
