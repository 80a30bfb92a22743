# shellcheck shell=sh
# Installs $PACKAGES in /opt/goalmake with a Node of their own, so that the project keeps the version that it has.
set -eu

prefix=/opt/goalmake
mkdir -p "$prefix/bin"
[ -n "${PACKAGES:-}" ] || exit 0

# shellcheck disable=SC2086
npm install --global --prefix "$prefix" --no-audit --no-fund ${REGISTRY:+--registry "$REGISTRY"} -- $PACKAGES

node=$(node --print process.execPath)
if [ "$NODE_IMAGE" = "$BASE_IMAGE" ]; then ln -s "$node" "$prefix/node"; else cp "$node" "$prefix/node"; fi

for program in "$prefix"/bin/*; do
  script=$(readlink -f "$program")
  if [ "$(head -c 2 "$script")" = '#!' ]; then
    sed -i "1s|env node|env $prefix/node|; 1s|env -S node|env -S $prefix/node|" "$script"
  fi
done
chmod -R a+rX "$prefix"
