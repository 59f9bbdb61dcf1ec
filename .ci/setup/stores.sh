# shellcheck shell=bash
# pypaimon, which reads our tables and writes one that we read.
if ! "$TOOLS/stores-venv/bin/python" -c 'import pypaimon' 2>/dev/null; then
	python3 -m venv "$TOOLS/stores-venv"
	"$TOOLS/stores-venv/bin/pip" install -q --disable-pip-version-check pypaimon==2.1.0
fi

export CHRONICLE_TEST_PYTHON="$TOOLS/stores-venv/bin/python"
