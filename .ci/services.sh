# shellcheck shell=bash
# The namespace and what runs in it. One process holds it all: when that ends, the kernel takes the daemons, their
# containers and their mounts with it, and what is left in $RUN is plain files.

RUN=$RIG/run
# Under /tmp, as on a contributor's machine: the sandboxes treat that folder in a way of its own.
SCRATCH=/tmp/goalmake-rig-$(cksum <<<"$RIG" | cut -d' ' -f1)
GITEA_URL=http://127.0.0.1:3000

# Prints the holder's pid. The command line tells it from a stranger that was given the same pid after a restart.
holder() {
  local pid
  pid=$(cat "$RUN/pid" 2>/dev/null) && grep -qsxzF "$RUN" "/proc/$pid/cmdline" && echo "$pid"
}

is_down() { ! holder >/dev/null; }
inside() { nsenter --target "$(holder)" --net "$@"; }
rig_docker() { docker --host "unix://$RUN/docker.sock" "$@"; }
gitea_answers() { inside bash -c ": </dev/tcp/127.0.0.1/${GITEA_URL##*:}"; }

up() {
  if ! is_down && [[ -e $RUN/ready ]]; then return; fi
  [[ -s $RIG/stamps/image && -s $RIG/stamps/tools ]] || die "nothing is installed in $RIG. Run: .ci/rig install"
  down
  in_memory "$RUN" 755
  in_memory "$SCRATCH" 1777
  prepare_gitea >"$RUN/gitea.log" 2>&1
  # shellcheck disable=SC2016
  setsid bash -c 'echo $$ >"$0/pid"; exec "$@"' "$RUN" \
    unshare --net --pid --kill-child --mount-proc --propagation slave \
    bash -c "$(declare -p RIG RUN; declare -f as_gitea serve); serve" "$RUN" </dev/null >"$RUN/holder.log" 2>&1 &
  await Docker rig_docker version
  rig_docker import "$RIG/image/root.tar" goalmake-test-base >/dev/null
  await Gitea gitea_answers
  touch "$RUN/ready"
  say "up"
}

down() {
  local pid
  if pid=$(holder); then
    # Removing containers first frees their cgroups, which would outlive the namespace.
    timeout 10 docker --host "unix://$RUN/docker.sock" ps -aq 2>/dev/null |
      xargs -r timeout 60 docker --host "unix://$RUN/docker.sock" rm -f >/dev/null || true
    # The holder's only child is the first process of the namespace; the holder ends once all the others have.
    ps -o pid= --ppid "$pid" | xargs -r kill -KILL
    await "the end of the namespace" is_down
  fi
  forget "$RUN"
  forget "$SCRATCH"
}

# in_memory FOLDER MODE: git, Docker and Gitea wait for the disk at every save, and nothing here must outlive `down`.
in_memory() {
  mkdir "$1"
  mount -t tmpfs -o "mode=$2" goalmake-rig "$1"
}

forget() {
  if [[ ! -L $1 ]] && mountpoint -q "$1"; then umount --lazy "$1"; fi
  rm -rf --one-file-system "$1"
}

run_inside() {
  if is_down || [[ ! -e $RUN/ready ]]; then die "the rig is not up. Run: .ci/rig up"; fi
  export GOALMAKE_RIG=$RIG GOALMAKE_RIG_GITEA=$GITEA_URL DOCKER_HOST=unix://$RUN/docker.sock PATH=$RIG/bin:$PATH
  export PIP_CONFIG_FILE=/dev/null PIP_NO_INDEX=1 PIP_FIND_LINKS=$RIG/wheelhouse
  export UV_CONFIG_FILE=$RIG/bin/uv.toml UV_OFFLINE=1 UV_PYTHON_DOWNLOADS=never
  export GOCACHE=$RIG/go-cache GOPROXY=off GOTOOLCHAIN=local CGO_ENABLED=0
  export CARGO_NET_OFFLINE=true npm_config_offline=true PYTEST_DEBUG_TEMPROOT=$SCRATCH
  exec nsenter --target "$(holder)" --net "$@"
}

# await WHAT COMMAND...
await() {
  local what=$1 deadline=$((SECONDS + 120))
  shift
  until "$@" >/dev/null 2>&1; do
    if ((SECONDS > deadline)); then
      tail -n 20 "$RUN"/*.log >&2
      die "gave up waiting for $what."
    fi
    sleep 0.2
  done
}

serve() {
  ip link set lo up
  dockerd --host "unix://$RUN/docker.sock" --data-root "$RUN/data" --exec-root "$RUN/exec" --pidfile "$RUN/docker.pid" \
    --bridge none --iptables=false --ip-forward=false >"$RUN/docker.log" 2>&1 &
  as_gitea web >>"$RUN/gitea.log" 2>&1 &
  wait -n
}

# Gitea refuses to run as root.
as_gitea() {
  setpriv --reuid nobody --regid nogroup --clear-groups \
    env -i --chdir "$RUN/gitea" HOME="$RUN/gitea" USER=nobody PATH=/usr/bin:/bin \
    "$RIG/tools/bin/gitea" --work-path "$RUN/gitea" --config "$RUN/gitea/app.ini" "$@"
}

prepare_gitea() {
  mkdir "$RUN/gitea"
  cat >"$RUN/gitea/app.ini" <<INI
RUN_USER = nobody
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = ${GITEA_URL##*:}
ROOT_URL = $GITEA_URL/
OFFLINE_MODE = true
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
PATH = $RUN/gitea/gitea.db
SQLITE_JOURNAL_MODE = WAL
SQLITE_TIMEOUT = 30000
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Warn
INI
  chown -R nobody:nogroup "$RUN/gitea"
  as_gitea migrate
  as_gitea admin user create --admin --username rig-admin --email rig-admin@example.com --random-password \
    --must-change-password=false
  as_gitea admin user generate-access-token --username rig-admin --scopes all --raw >"$RUN/gitea.token"
}
