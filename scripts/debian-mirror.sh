#!/bin/bash
# Sourced. Sets `suite` to this machine's Debian release, and `mirror` to where its apt gets that.
suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
# shellcheck disable=SC2016
mirror=$(apt-get indextargets --format '$(REPO_URI)' "Codename: $suite" 'Created-By: Packages' | sed -n 1p)
if [[ -z $mirror ]]; then
  echo "apt knows no mirror of Debian $suite. Run apt-get update." >&2
  exit 1
fi
