"""Real proxies, run on the generated files. They are given a certificate, so they ask nobody for one."""

import os
import socket
import subprocess
from contextlib import contextmanager, suppress

from tests.support.faults import wait_until
from tests.support.programs import program

CADDY_ON_LOOPBACK = "{\nadmin off\nauto_https off\nocsp_stapling off\ndefault_bind 127.0.0.1\n"
NGINX_MAIN = """daemon off; master_process off; pid nginx.pid; error_log stderr; events {{}}
http {{ access_log /dev/stderr; {scratch} {site} }}"""


def certificate(folder):
    """The options of `phonadapt deploy` for a new, self-signed certificate for lab.test."""
    files = folder / "my certificate.pem", folder / "key.pem"
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab.test"
    command = [program("openssl"), *request.split(), "-addext", "subjectAltName=DNS:lab.test"]
    subprocess.run([*command, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    return "--certificate", files[0], "--key", files[1]


@contextmanager
def proxy(name, files, port):
    """Runs it with the generated file, kept to loopback and to that folder."""
    if name == "caddy":
        settings = (files / "Caddyfile").read_text().replace("{\n", CADDY_ON_LOOPBACK, 1)
        settings = settings.replace("lb_try_duration 20s", "lb_try_duration 1s")
        command = [program("caddy"), "run", "--adapter", "caddyfile", "--config", files / "main"]
    else:
        site = (files / "nginx.conf").read_text().replace("listen ", "listen 127.0.0.1:")
        kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
        settings = NGINX_MAIN.format(
            site=site, scratch="".join(f"{each}_temp_path {each};" for each in kinds)
        )
        command = [program("nginx", "/usr/sbin/nginx"), "-e", "stderr", "-p", files, "-c", files / "main"]
    (files / "main").write_text(settings)

    def listening():
        assert process.poll() is None, (files / "log").read_text()
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with (files / "log").open("a") as log:
        process = subprocess.Popen(command, stderr=log, env={"HOME": str(files), "PATH": os.defpath})
    try:
        wait_until(listening)
        yield
    finally:
        process.kill()
        process.wait()
