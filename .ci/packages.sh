# The three ways in which .ci/install and tests/stacks/check obtain software. Each does nothing
# if it is already there.
# shellcheck shell=bash

# install_debian <package>...
install_debian() {
  local package missing=()
  for package; do
    if [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) != installed ]]; then
      missing+=("$package")
    fi
  done
  ((${#missing[@]})) || return 0
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# fill_prefix <name> <a file that it provides> <command>...: the command is given the folder first.
fill_prefix() {
  local prefix=$PTRKIND_DEPS_DIR/$1 provided=$2 command=$3 attempt
  shift 3
  [[ -e $prefix/$provided && ! -e $prefix.unfinished ]] && return
  mkdir -p "$PTRKIND_DEPS_DIR"
  touch "$prefix.unfinished"
  for attempt in 1 2; do
    echo "Fetching $* into $prefix (attempt $attempt)"
    rm -rf "$prefix"
    if "$command" "$prefix" "$@" && [[ -e $prefix/$provided ]]; then
      rm "$prefix.unfinished"
      return
    fi
  done
  echo "$0: $prefix/$provided could not be fetched" >&2
  return 1
}

# from_conda_forge <folder> <micromamba's arguments>...
from_conda_forge() { micromamba create -y -q -c conda-forge -p "$@"; }

# from_debian_unstable <folder> <package>...: unpacks the packages with all that they need, down to
# glibc. apt works on lists of its own here, and installs nothing.
from_debian_unstable() (
  local prefix=$1 work mirror package
  shift
  work=$(mktemp -d) && trap 'rm -rf "$work"' EXIT
  # shellcheck disable=SC2016 # apt expands this.
  mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Origin: Debian' 'Label: Debian' | head -n 1)
  mkdir -p "$work"/{lists,archives}/partial "$prefix"
  touch "$work/status"
  printf "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror %s main\n" \
    sid experimental >"$work/sources.list"
  local apt=(apt-get -qq -y -o APT::Sandbox::User="$(id -un)" -o Dir::Cache="$work"
    -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$work/lists" -o Dir::State::Status="$work/status")
  "${apt[@]}" update && "${apt[@]}" install --download-only --no-install-recommends "$@" || exit
  for package in "$work"/archives/*.deb; do dpkg -x "$package" "$prefix" || exit; done
  basename -a -s .deb "$work"/archives/*.deb >"$prefix/packages.txt"
)
