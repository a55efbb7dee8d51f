# shellcheck shell=bash
# What the scripts that build share. They run from the top of the source tree.

# Older sanitizers crash under the wide address randomisation of newer kernels. Some containers
# do not let a process turn it off.
fixed_layout=(setarch -R)
setarch -R true 2>/dev/null || fixed_layout=()

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# listed_packages COLUMN GROUP...
listed_packages() {
	local column=$1
	shift
	awk -v column="$column" -v groups=" $* " \
		'index(groups, " " $1 " ") && $column != "-" && NF {print $column}' scripts/packages.txt
}

# install_packages GROUP...: installs what is missing of these groups of scripts/packages.txt.
install_packages() {
	local name missing=()
	if command -v apt-get >/dev/null; then
		for name in $(listed_packages 2 "$@"); do
			[[ $(dpkg-query -Wf '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] ||
				missing+=("$name")
		done
		((${#missing[@]})) || return 0
		echo "Installing ${missing[*]}"
		as_root apt-get update -qq
		as_root env DEBIAN_FRONTEND=noninteractive \
			apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
	elif command -v dnf >/dev/null; then
		for name in $(listed_packages 3 "$@"); do
			rpm -q --whatprovides "$name" >/dev/null || missing+=("$name")
		done
		((${#missing[@]} == 0)) || as_root dnf install -q -y "${missing[@]}"
	else
		echo "Found neither apt nor dnf; assuming that scripts/packages.txt is installed." >&2
	fi
}

# Once it exists, make keeps configure up to date.
generate_configure() {
	[[ -x configure && -f Makefile.in ]] || autoreconf -fi
}

# build_in DIRECTORY TARGET [CONFIGURE_OPTION...]
build_in() {
	local directory=$1 target=$2 source=$PWD
	shift 2
	mkdir -p "$directory"
	# Configure again when the options or the packages, and so the optional libraries, change.
	if [[ ! -f $directory/Makefile || scripts/packages.txt -nt $directory/.options ||
		$(cat "$directory/.options" 2>/dev/null) != "$*" ]]; then
		source=$(realpath --relative-to="$directory" "$source")
		(cd "$directory" && "${fixed_layout[@]}" "$source/configure" -q "$@") || return
		[[ ! -f $directory/.options ]] || make -s -C "$directory" clean
		echo "$*" >"$directory/.options"
	fi
	"${fixed_layout[@]}" make -s -C "$directory" -j"$(nproc)" "$target" TESTS=
}

# Prints "DEVICE PORT" for each active port.
active_ports() {
	local state
	for state in /sys/class/infiniband/*/ports/*/state; do
		if grep -qs ACTIVE "$state"; then
			awk -F/ '{print $5, $7}' <<<"$state"
		fi
	done
}
