#include "importer/LayoutFlags.h"

namespace gnnc::importer {

void addLayoutFlags(CLI::App &Command, LayoutOptions &Reading) {
  Command.add_flag_callback(
      "--header", [&] { Reading.Header = true; },
      "The first line of an edge list or of triples is a header");
  Command
      .add_flag_callback(
          "--no-header", [&] { Reading.Header = false; },
          "That line is an edge")
      ->excludes("--header");
  Command.add_flag_callback(
      "--undirected", [&] { Reading.Undirected = true; },
      "Give each edge of an edge list or an OGB dataset its reverse");
  Command
      .add_flag_callback(
          "--directed", [&] { Reading.Undirected = false; },
          "Keep the edges as they are listed")
      ->excludes("--undirected");
  Command
      .add_option("--split", Reading.Split,
                  "Which of the data's splits or tasks to take, or none")
      ->type_name("NAME");
}

std::vector<std::string> spellLayoutFlags(const LayoutOptions &Reading) {
  std::vector<std::string> Flags;
  if (!Reading.Format.empty())
    Flags = {"--format", Reading.Format};
  if (!Reading.Split.empty())
    Flags.insert(Flags.end(), {"--split", Reading.Split});
  if (Reading.Header)
    Flags.emplace_back(*Reading.Header ? "--header" : "--no-header");
  if (Reading.Undirected)
    Flags.emplace_back(*Reading.Undirected ? "--undirected" : "--directed");
  return Flags;
}

void announceEdits(const Edits &Changes, bool HasModel,
                   LayoutOptions &Reading) {
  Reading.SetsGiven = HasModel || !Changes.Ends.empty();
  for (const std::string &Text : Changes.Renames)
    if (Text.ends_with("=src") || Text.ends_with("=dst"))
      Reading.Ends.at(Text.ends_with("=src") ? 0 : 1) =
          Text.substr(0, Text.rfind('='));
}

} // namespace gnnc::importer
