# shellcheck shell=bash
# golangci-lint, prebuilt: compiling it takes minutes.
mkdir -p "$TOOLS/bin"

if [ ! -x "$TOOLS/bin/golangci-lint" ]; then
	micromamba create -y -q -p "$TOOLS/lint" -c conda-forge golangci-lint=2.12.2
	ln -sf "$TOOLS/lint/bin/golangci-lint" "$TOOLS/bin/golangci-lint"
fi

export PATH="$TOOLS/bin:$PATH"
