# shellcheck shell=bash
# MinIO, fake-gcs-server and Azurite. The tests start them on loopback.
mkdir -p "$TOOLS/bin"

if [ ! -x "$TOOLS/bin/minio" ]; then
	micromamba create -y -q -p "$TOOLS/minio" -c conda-forge minio-server=2025.01.20.14.49.07
	ln -sf "$TOOLS/minio/bin/minio" "$TOOLS/bin/minio"
fi

if [ ! -x "$TOOLS/bin/azurite-blob" ]; then
	npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$TOOLS/azurite" azurite@3.35.0
	ln -sf "$TOOLS/azurite/node_modules/.bin/azurite-blob" "$TOOLS/bin/azurite-blob"
fi

if [ ! -x "$TOOLS/bin/fake-gcs-server" ]; then
	# The tag leaves out xDS, which the emulator does not use and is slow to compile.
	GOBIN="$TOOLS/bin" go install -tags disable_grpc_modules -ldflags='-s -w' github.com/fsouza/fake-gcs-server@v1.56.1
fi

export PATH="$TOOLS/bin:$PATH"
export AWS_EC2_METADATA_DISABLED=true
