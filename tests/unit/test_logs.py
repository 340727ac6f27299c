import json
import subprocess
import sys

PROGRAM = r"""
import logging, structlog
from shared.core.logs import configure_logging
from shared.core.redaction import hide, redact

for secret in ("wordpress", 'a "quoted" one', "hidden"):
    hide(secret)
configure_logging(as_json=True)
text = 'wordpress, a "quoted" one'
structlog.get_logger().info("wordpress.failed", site="wordpress", reason=redact(text))
logging.getLogger("a library").error("%s", text, exc_info=ValueError(text))
"""


def test_secrets_are_hidden_in_free_text_alone():
    run = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, check=True)
    ours, theirs = map(json.loads, run.stderr.splitlines())

    assert (ours["event"], ours["site"]) == ("wordpress.failed", "wordpress")
    assert ours["reason"] == theirs["event"] == "[hidden], [hidden]"
    assert theirs["exception"] == "ValueError: [hidden], [hidden]"
