#!/bin/bash
# Usage: compare.sh <recorded answers> <known differences> <command>...
# The command must print every recorded line but those listed with "-", and those listed with "+".
set -euo pipefail
export LC_ALL=C
recorded=$(grep -v '^#' "$1" | sort)
differences=$2
shift 2
printed=$("$@" | sort)

listed() { sed -n "s/^[$1] //p" "$differences" | sort; }
without() { comm -23 <(echo "$1") <(echo "$2") | sed '/^$/d'; }

status=0
complain() {
  if [[ -n $2 ]]; then
    printf '%s:\n%s\n\n' "$1" "$2"
    status=1
  fi
}

missing=$(without "$recorded" "$printed")
complain "The GPU gave these, the emulator does not, and no reason is listed" \
  "$(without "$missing" "$(listed -)")"
complain "These are listed, but do not differ" "$(without "$(listed -)" "$missing")"
complain "These are listed as the emulator's, but it does not give them" \
  "$(without "$(listed +)" "$printed")"
if ((status != 0)); then
  complain "Only the emulator gives these" "$(without "$(without "$printed" "$recorded")" "$(listed +)")"
fi
echo "$(grep -c . <<<"$missing") of $(wc -l <<<"$recorded") recorded lines differ."
exit "$status"
