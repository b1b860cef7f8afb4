#include "tools/gnnc/Completion.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringExtras.h"

using namespace gnnc;
using namespace llvm;

namespace {

struct OptionUsage {
  /// None for a positional argument.
  SmallVector<StringRef> Names;
  bool TakesValue = false, TakesPath = false;
  /// The values that it allows, with spaces between, if they are few.
  std::string Choices;
  StringRef Help;
};

} // namespace

static std::vector<OptionUsage> optionsIn(const CommandUsage &Command) {
  std::vector<OptionUsage> Options;
  for (StringRef Line : split(StringRef(Command.Options).rtrim('\n'), '\n')) {
    SmallVector<StringRef> Cells;
    Line.split(Cells, '\t');
    if (Cells.size() != 4)
      continue;
    const StringRef Type = Cells[2];
    OptionUsage Option{.TakesValue = !Type.empty(), .Help = Cells[3]};
    Cells[1].split(Option.Names, ' ', -1, /*KeepEmpty=*/false);
    Option.Choices = Type.split('{').second.split('}').first;
    std::ranges::replace(Option.Choices, ',', ' ');
    Option.TakesPath = Option.Names.empty() ||
                       is_contained({"<FILE", "<DIR", "<RUN", "<STORE"},
                                    Type.take_until([](char C) {
                                      return C == ':' || C == '>';
                                    }));
    if (Option.Names.empty() ||
        !is_contained(map_range(Options, [](auto &Old) { return Old.Names; }),
                      Option.Names))
      Options.push_back(std::move(Option));
  }
  return Options;
}

static std::string escaping(StringRef Text, StringRef Special) {
  std::string Result;
  for (char Next : Text)
    Result += (Special.contains(Next) ? "\\" : "") + std::string(1, Next);
  return Result;
}

/// For bash and zsh.
static std::string shellQuoted(StringRef Text) {
  return "'" + join(split(Text, '\''), "'\\''") + "'";
}

static std::string bashScript(ArrayRef<CommandUsage> Commands) {
  std::string Names, Values, Flags;
  for (const CommandUsage &Command : Commands) {
    Names += Command.Name + " ";
    std::string All, Positional;
    for (const OptionUsage &Option : optionsIn(Command)) {
      if (Option.Names.empty())
        Positional = Option.Choices;
      for (StringRef Name : Option.Names) {
        All += Name.str() + " ";
        if (Option.TakesValue)
          Values += "    " + Command.Name + ":" + Name.str() +
                    ") words=" + shellQuoted(Option.Choices) +
                    (Option.TakesPath ? " paths=1" : "") + " ;;\n";
      }
    }
    Flags += "        " + Command.Name + ") flags=" + shellQuoted(All) +
             (Positional.empty() ? " paths=1"
                                 : " words=" + shellQuoted(Positional)) +
             " ;;\n";
  }
  return R"(_gnnc() {
  local word=${COMP_WORDS[COMP_CWORD]} last=${COMP_WORDS[COMP_CWORD - 1]} words='' flags='' paths=''
  # Bash makes three words of --flag=value.
  if [[ $word == = ]]; then
    word=
  elif [[ $last == = ]]; then
    last=${COMP_WORDS[COMP_CWORD - 2]}
  fi
  case ${COMP_WORDS[1]}:$last in
)" + Values +
         R"(    *)
      case ${COMP_WORDS[1]} in
)" + Flags +
         R"(      esac
      ((COMP_CWORD > 1)) || words=')" +
         Names + R"sh(' flags='--help --version' paths=
      [[ $word != -* ]] || words=$flags paths=
      ;;
  esac
  COMPREPLY=()
  if [[ $paths ]]; then
    compopt -o default 2>/dev/null
  else
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
  fi
}
complete -F _gnnc gnnc
)sh";
}

static std::string zshSpecs(const OptionUsage &Option) {
  std::string Value;
  if (!Option.Choices.empty())
    Value = ":value:(" + Option.Choices + ")";
  else if (Option.TakesValue)
    Value = Option.TakesPath ? ":path:_files" : ":value: ";
  if (Option.Names.empty())
    return " \\\n        " + shellQuoted("*" + Value);
  std::string Text;
  for (StringRef Name : Option.Names)
    Text += " \\\n        " +
            shellQuoted("*" + Name.str() +
                        (!Option.TakesValue       ? ""
                         : Name.starts_with("--") ? "="
                                                  : "+") +
                        "[" + escaping(Option.Help, "[]\\") + "]" + Value);
  return Text;
}

static std::string zshScript(ArrayRef<CommandUsage> Commands) {
  std::string Names, Cases;
  for (const CommandUsage &Command : Commands) {
    Names += "      " + shellQuoted(Command.Name + ":" + Command.Help) + "\n";
    Cases += "    " + Command.Name + ")\n      _arguments";
    for (const OptionUsage &Option : optionsIn(Command))
      Cases += zshSpecs(Option);
    Cases += "\n      ;;\n";
  }
  return R"(#compdef gnnc
_gnnc() {
  if ((CURRENT == 2)); then
    local -a names=(
)" + Names +
         R"(      '--help:Print the usage' '--version:Print the version'
    )
    _describe command names
    return
  fi
  shift words
  ((CURRENT--))
  case $words[1] in
)" + Cases +
         R"(  esac
}
if [[ $funcstack[1] == _gnnc ]]; then _gnnc "$@"; else compdef _gnnc gnnc; fi
)";
}

static std::string fishScript(ArrayRef<CommandUsage> Commands) {
  auto Quoted = [](StringRef Text) {
    return "'" + escaping(Text, "'\\") + "'";
  };
  const std::string First = "complete -c gnnc -n __fish_use_subcommand ";
  std::string Text = First + "-l help -d 'Print the usage'\n" + First +
                     "-l version -d 'Print the version'\n";
  for (const CommandUsage &Command : Commands) {
    Text +=
        First + "-f -a " + Command.Name + " -d " + Quoted(Command.Help) + "\n";
    for (const OptionUsage &Option : optionsIn(Command)) {
      if (Option.Names.empty() && Option.Choices.empty())
        continue;
      Text += "complete -c gnnc -n '__fish_seen_subcommand_from " +
              Command.Name + "'";
      for (StringRef Name : Option.Names)
        Text +=
            (Name.starts_with("--") ? " -l " : " -s ") + Name.ltrim('-').str();
      if (!Option.Choices.empty())
        Text += " -x -a " + Quoted(Option.Choices);
      else if (Option.TakesValue)
        Text += Option.TakesPath ? " -r" : " -x";
      Text += " -d " + Quoted(Option.Help) + "\n";
    }
  }
  return Text;
}

std::string gnnc::completionScript(const std::string &Shell,
                                   const std::vector<CommandUsage> &Commands) {
  if (Shell == "bash")
    return bashScript(Commands);
  return Shell == "zsh" ? zshScript(Commands) : fishScript(Commands);
}
