# bash's completion for akin and akind. It needs nothing of bash-completion but to be loaded.
#
# The build fills in these tables. _akin_values has each option that takes a value, with FILE, NAME
# (of a collection), KERNEL, the values to choose from, or nothing.
declare -g _akin_global_options
declare -gA _akin_options _akin_synopses _akin_values
# @GENERATED@

# Sets `words` to the arguments up to the cursor, whole: bash also splits them at = and :.
_akin_split() {
    local line=${COMP_LINE:0:COMP_POINT} word blanks
    words=()
    for word in "${COMP_WORDS[@]:0:COMP_CWORD+1}"; do
        blanks=${line%%[![:space:]]*}
        line=${line:${#blanks}}
        word=${line:0:${#word}}
        line=${line:${#word}}
        if [[ -n $blanks || ${#words[@]} == 0 ]]; then
            words+=("$word")
        else
            words[-1]+=$word
        fi
    done
}

# Offers those words of $1 that begin with `typed`.
_akin_offer() {
    local word offers
    IFS=$' \n' read -rd '' -a offers <<<"$1"
    for word in "${offers[@]}"; do
        [[ $word != "$typed"* ]] || COMPREPLY+=("$word")
    done
}

_akin_offer_files() { compopt -o default; }

# Runs a command against the daemon that the line names.
_akin_ask() {
    "${program/#\~\//~/}" ${socket:+--socket "${socket/#\~\//~/}"} --timeout 1 "$@" \
        2>/dev/null </dev/null
}

# Offers the kernels of the table, but for those whose origin is $1.
_akin_offer_kernels() {
    _akin_offer "$(_akin_ask kernels | awk -v skip="${1-}" '!NF {exit} NR > 1 && $2 != skip {print $1}')"
}

# Offers the names that `akin list` or `akin model list` gives.
_akin_offer_listed() {
    _akin_offer "$(_akin_ask --json "$@" | sed -n 's/^{"name": "\([[:alnum:]_.-]*\)".*/\1/p')"
}

_akin_offer_value() {
    case $1 in
    FILE) _akin_offer_files ;;
    NAME) _akin_offer_listed list ;;
    KERNEL) _akin_offer_kernels engine ;;
    *) _akin_offer "$1" ;;
    esac
}

# Takes the command and the operands before the cursor, and goes by the command's synopsis.
_akin_offer_operand() {
    local synopsis=${1:+${_akin_synopses[$1]-}}
    case $#:${1-}:${2-} in
    0:*) _akin_offer "${!_akin_synopses[*]} help" ;;
    1:help:) _akin_offer "${!_akin_synopses[*]}" ;;
    1:accept-loss: | 1:create: | 2:model:add) ;;
    1:model:) _akin_offer 'add list drop' ;;
    2:model:drop) _akin_offer_listed model list ;;
    3:model:add) _akin_offer_files ;;
    *:model:*) ;;
    *)
        case $#:$synopsis in
        1:NAME* | 1:'[NAME]'* | [12]:OLD*) _akin_offer_listed list ;;
        1:MODEL*) _akin_offer_listed model list ;;
        1:KERNEL*) _akin_offer_kernels engine ;;
        *:'[KERNEL]...') _akin_offer_kernels ;;
        1:DIR*) compopt -o dirnames ;;
        *'[NAME]...') _akin_offer_listed list ;;
        *FILE*) _akin_offer_files ;;
        esac
        ;;
    esac
}

_akin() {
    local program=$1 typed=$2 words word operands=() option='' socket='' options_ended=''
    COMPREPLY=()
    _akin_split
    for word in "${words[@]:1:${#words[@]}-2}"; do
        if [[ -n $option && $word != --* ]]; then
            [[ $option != --socket ]] || socket=$word
            option=
        elif [[ -n $options_ended || $word != -?* ]]; then
            operands+=("$word")
        else
            option=${_akin_values[$word]+$word}
            [[ $word != --socket=* ]] || socket=${word#*=}
            [[ $word != -- ]] || options_ended=yes
        fi
    done
    word=${words[-1]}
    if [[ -n $option && $word != --* ]]; then
        _akin_offer_value "${_akin_values[$option]}"
    elif [[ -n $options_ended || $word != -* ]]; then
        _akin_offer_operand "${operands[@]}"
    elif [[ $word == *=* ]]; then
        _akin_offer_value "${_akin_values[${word%%=*}]-}"
    else
        _akin_offer "${operands[0]:+${_akin_options[${operands[0]}]-}} $_akin_global_options"
    fi
}

# akind's --help has all that there is to offer: "--backend auto|cuda|cpu", and the settings.
_akind() {
    local typed=$2 words help option value
    COMPREPLY=()
    _akin_split
    help=$("${1/#\~\//~/}" --help 2>/dev/null)
    option=${words[-2]}
    [[ ${words[-1]} != --*=* ]] || option=${words[-1]%%=*}
    [[ $help =~ $'\n  '"$option "([^ ]+) ]] && value=${BASH_REMATCH[1]} || value=
    case $value in
    FILE | PATH) _akin_offer_files ;;
    DIR) compopt -o dirnames ;;
    *'|'*) _akin_offer "${value//|/ }" ;;
    SECTION.KEY=*)
        [[ ${words[-1]#--set=} != *=* ]] || return 0
        _akin_offer "$(sed -E '1,/^Settings/d; s/[^ ]+/&=/g' <<<"$help")"
        compopt -o nospace
        ;;
    *) _akin_offer "$(grep -oE -- '--[a-z-]+' <<<"$help")" ;;
    esac
}

complete -F _akin akin
complete -F _akind akind
