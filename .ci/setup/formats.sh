# shellcheck shell=bash
# The ATIF validator and pChronicle, which the tests of exports run as peers.
mkdir -p "$TOOLS/bin"

if [ ! -x "$TOOLS/bin/atif-python" ]; then
	python3 -m venv "$TOOLS/formats"
	"$TOOLS/formats/bin/pip" install -q --disable-pip-version-check atif==1.8.0
	# pchronicle is a native program; the package's Python dependencies bring in PyTorch.
	"$TOOLS/formats/bin/pip" install -q --disable-pip-version-check --no-deps persisting==0.3.0
	ln -sf "$TOOLS/formats/bin/pchronicle" "$TOOLS/bin/pchronicle"
	printf '#!/bin/sh\nexec "%s" "$@"\n' "$TOOLS/formats/bin/python" >"$TOOLS/bin/atif-python"
	chmod +x "$TOOLS/bin/atif-python"
fi

export PATH="$TOOLS/bin:$PATH"
