# shellcheck shell=bash
# What the scripts that build share. They run from the top of the source tree.

# Older sanitizers crash under the wide address randomisation of newer kernels. Some containers
# do not let a process turn it off.
fixed_layout=(setarch -R)
setarch -R true 2>/dev/null || fixed_layout=()

# shellcheck disable=SC2034 # for the scripts that source this
no_optional_libraries=(--without-{mlx5dv,efadv,zstd,mpi,inih})

# llvm TOOL: Debian puts the release in the name, and Fedora does not.
llvm() {
	command -v "$1-22" || echo "$1"
}

# Prints the comment at the top of the script, and ends it.
usage() {
	sed -n '2,/^[^#]/s/^# \?//p' "scripts/${0##*/}" >&2
	exit 2
}

as_root() {
	if ((EUID == 0)); then
		"$@"
	elif command -v sudo >/dev/null; then
		sudo "$@"
	else
		echo "There is no sudo here; as root, run: $*" >&2
		return 1
	fi
}

# listed_packages COLUMN GROUP...
listed_packages() {
	local column=$1
	shift
	awk -v column="$column" -v groups=" $* " \
		'index(groups, " " $1 " ") && $column != "-" && NF {print $column}' scripts/packages.txt
}

apt_install() {
	local name missing=()
	for name; do
		[[ $(dpkg-query -Wf '${db:Status-Status}' "$name" 2>/dev/null) == installed* ]] ||
			missing+=("$name")
	done
	((${#missing[@]})) || return 0
	echo "Installing ${missing[*]}"
	# The package would otherwise start a subnet manager on every InfiniBand port of this host.
	if [[ " ${missing[*]} " == *" opensm "* && ! -e /etc/default/opensm ]]; then
		echo PORTS=NONE | as_root tee /etc/default/opensm >/dev/null || return
	fi
	# One source that is down need not stop us; the installation says if it matters.
	as_root apt-get update -qq || true
	# Stock perftest must not push out an installed rdmaperf, nor rdma-core a vendor's stack.
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends \
		--no-remove -o Dpkg::Options::=--force-confold "${missing[@]}" >/dev/null
}

dnf_install() {
	local name missing=()
	for name; do
		rpm -q --whatprovides "$name" >/dev/null || missing+=("$name")
	done
	((${#missing[@]} == 0)) || as_root dnf install -q -y "${missing[@]}"
}

# install_packages GROUP...: installs what is missing of these groups of scripts/packages.txt.
install_packages() {
	local names
	if command -v apt-get >/dev/null; then
		mapfile -t names < <(listed_packages 2 "$@")
		apt_install "${names[@]}"
	elif command -v dnf >/dev/null; then
		mapfile -t names < <(listed_packages 3 "$@")
		dnf_install "${names[@]}"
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
