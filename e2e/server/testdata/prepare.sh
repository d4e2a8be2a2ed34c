# Prepares a box for its first boot. The harness has set KEY, REGISTRY_HOSTS and REGISTRY_CA.
rm -rf /etc/croft /usr/local/bin/croft /usr/local/lib/croft
useradd --create-home --shell /bin/bash --password '*' kim
useradd --create-home --shell /bin/bash guest
chmod 700 /home/kim
echo "$KEY" | install -D --mode=644 /dev/stdin /home/kim/.ssh/authorized_keys
echo 'kim ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/kim
# It is not the usual port, so the firewall has to find it.
echo 'Port 2222' >/etc/ssh/sshd_config.d/port.conf
systemctl enable ssh.service 2>/dev/null

echo "$REGISTRY_HOSTS" >>/etc/hosts
echo "$REGISTRY_CA" >>/etc/ssl/certs/ca-certificates.crt
rm -f /etc/resolv.conf /etc/environment
echo 'nameserver 127.0.0.1' >/etc/resolv.conf
