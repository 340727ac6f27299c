"""A root certificate that nobody trusts, and a loopback server's certificate signed by it."""

import ssl
import subprocess

from tests.stand.processes import find_program

_NEW = "req -x509 -config /dev/null -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
_ROOT = (
    "-subj /CN=stand-root -keyout root.key -out root.pem "
    "-addext basicConstraints=critical,CA:TRUE -addext keyUsage=critical,keyCertSign "
    "-addext subjectKeyIdentifier=hash"
)
_SERVER = (
    "-subj /CN=stand-server -keyout server.key -out server.pem -CA root.pem -CAkey root.key "
    "-addext subjectAltName=IP:127.0.0.1 -addext authorityKeyIdentifier=keyid"
)


def throwaway_tls(folder):
    """The server's TLS context, and the file of the root that a client must trust."""
    for options in (_ROOT, _SERVER):
        command = [find_program("openssl"), *f"{_NEW} {options}".split()]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "server.pem", folder / "server.key")
    return context, folder / "root.pem"
