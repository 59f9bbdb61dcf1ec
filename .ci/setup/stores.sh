# shellcheck shell=bash
# The programs that stores and exports are checked against: pypaimon, the ATIF
# validator, and pchronicle (which PyPI calls persisting).
if [ ! -x "$TOOLS/stores-venv/bin/pchronicle" ]; then
	python3 -m venv "$TOOLS/stores-venv"
	"$TOOLS/stores-venv/bin/pip" install -q --disable-pip-version-check pypaimon==2.1.0 atif==1.8.0 persisting==0.3.0
fi

export CHRONICLE_TEST_PYTHON="$TOOLS/stores-venv/bin/python"
