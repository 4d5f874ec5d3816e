#!/usr/bin/env bash
# Each tool has a man page that groff accepts, and that has every option of the tool's help.
# shellcheck source-path=SCRIPTDIR source=harness.sh
source "$(dirname "$0")/harness.sh"

needs groff groff-base
install_and_move moved

for tool in moved/bin/*; do
    name=${tool##*/}
    page=$(groff -man -ww -Tascii -P-cbou -rHY=0 "moved/share/man/man1/$name.1" 2>warnings)
    [[ ! -s warnings ]] || fail "$name.1: $(<warnings)"
    expect "$page" "$name"

    case $name in
    *run | oshinfo | oshverify) help=$("$tool" --help) ;;
    *) help=$("$tool" --showme:help) ;;
    esac
    options=$(grep -oP '(?<![\w-])--?[a-zA-Z][\w:-]*' <<<"$help")
    for option in $options; do
        grep -qP -- "(?<![\w-])$option(?![\w:-])" <<<"$page" || fail "$name.1 lacks $option."
    done
done
