// What the command lines of gnnc, its importer and trainers have in common.

#ifndef GNNC_RUNTIME_SUPPORT_USAGE_H
#define GNNC_RUNTIME_SUPPORT_USAGE_H

#include "runtime/support/Version.h"

#include <CLI/CLI.hpp>

#include <iostream>

namespace gnnc {

/// Ends a command's help with command lines.
inline void addExamples(CLI::App &Command,
                        const std::vector<std::string> &Lines) {
  std::string Text = "Examples:";
  for (const std::string &Line : Lines)
    Text += "\n  " + Line;
  Command.footer(Text);
}

/// One line for each option of each command, with tabs between the command, the
/// option's names, the type of its value, and its help. A flag has no type, and
/// a positional argument no names. Hidden options are left out.
inline std::string listOptions(const CLI::App &App) {
  std::string Text;
  for (const CLI::App *Command : App.get_subcommands(nullptr)) {
    for (const CLI::Option *Option : Command->get_options()) {
      if (Option->get_group().empty())
        continue;
      Text += Command->get_name() + "\t";
      for (const std::string &Name : Option->get_snames())
        Text += "-" + Name + " ";
      for (const std::string &Name : Option->get_lnames())
        Text += "--" + Name + " ";
      Text += Option->get_expected_min() > 0
                  ? "\t<" + Option->get_type_name() + ">"
                  : "\t";
      Text += "\t" + Option->get_description() + "\n";
    }
  }
  return Text;
}

/// Adds --version, and a hidden --list-options for `gnnc completion`. Call it
/// before adding commands.
inline void addProgramFlags(CLI::App &App) {
  App.set_version_flag("--version", "gnnc " GNNC_VERSION);
  App.add_flag_callback("--list-options",
                        [&App] {
                          std::cout << listOptions(App);
                          throw CLI::Success();
                        })
      ->group("");
}

} // namespace gnnc

#endif
