#include "runtime/cli/report/Run.h"

#include "runtime/support/Error.h"
#include "runtime/support/InputFile.h"
#include "runtime/support/Places.h"
#include "runtime/support/RunFiles.h"

#include <nlohmann/json.hpp>

#include <filesystem>
#include <fstream>

namespace gnnc::report {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

std::ifstream openFile(const fs::path &Path) {
  if (!fs::is_regular_file(Path))
    throw Error("cannot read " + Path.string() + ": it is not a regular file");
  std::ifstream File(Path);
  if (!File)
    throwSystemError("cannot read " + Path.string());
  return File;
}

/// Calls `Use` with the JSON in `Text`.
template <typename Function>
void withJson(const std::string &Text, const std::string &Place,
              const Function &Use) {
  // Copying a value recurses through it.
  auto LimitDepth = [&](int Depth, Json::parse_event_t, Json &) {
    if (Depth > 16)
      throw Error(Place + " is damaged: it is nested too deeply");
    return true;
  };
  try {
    Use(Json::parse(Text, LimitDepth));
  } catch (const Json::exception &Problem) {
    throw Error(Place + " is damaged: " + Problem.what());
  }
}

template <typename Function>
void withFileIfAny(const fs::path &Path, const Function &Use) {
  if (!fs::exists(Path))
    return;
  withJson(readWholeFile(Path), Path, [&](const Json &All) {
    if (All.at("format_version") != 1)
      throw Error(Path.string() + " is in a newer format than this gnnc reads");
    Use(All);
  });
}

void addEpoch(const Json &Line, Run &To) {
  const auto Epoch = Line.at("epoch").get<double>();
  for (const auto &Entry : Line.items()) {
    if (!Entry.value().is_number() && !Entry.value().is_null())
      continue;
    auto Found = std::ranges::find(To.Curves, Entry.key(), &Curve::Key);
    (Found == To.Curves.end() ? To.Curves.emplace_back(Curve{Entry.key()})
                              : *Found)
        .Points.push_back({Epoch, Entry.value().is_null()
                                      ? NAN
                                      : Entry.value().get<double>()});
  }
}

void addSettings(const Json &All, Run &To) {
  for (const auto &Entry : All.items()) {
    const Json &Value = Entry.value();
    if (Value.is_object())
      addSettings(Value, To);
    else if (!Value.is_array() && Value != Json("") &&
             Entry.key() != "format_version")
      To.Settings.emplace_back(Entry.key(), Value.is_string()
                                                ? Value.get<std::string>()
                                                : Value.dump());
  }
}

void addStep(const Json &All, const fs::path &Path, Run &To) {
  std::map<std::string, size_t> Positions;
  for (const Json &Node : All.at("nodes")) {
    Stage Next{
        Node.at("name"),  Node.at("resource"), "",
        Node.at("bytes"), Node.at("once"),     Node.value("critical", false)};
    if (Node.contains("seconds"))
      Next.Seconds = Node.at("seconds").get<double>();
    Next.Source = joinPlaces(Node.at("source").get<std::vector<std::string>>());
    for (const Json &Before : Node.at("after")) {
      auto Found = Positions.find(Before.get<std::string>());
      if (Found == Positions.end())
        throw Error(Path.string() + " is damaged: " + quote(Next.Name) +
                    " comes after a node that is not before it");
      Next.After.push_back(Found->second);
    }
    Positions[Node.at("id").get<std::string>()] = To.Step.size();
    To.Step.push_back(std::move(Next));
  }
}

} // namespace

std::span<const Point> Run::curve(std::string_view Key) const {
  auto Found = std::ranges::find(Curves, Key, &Curve::Key);
  return Found == Curves.end() ? std::span<const Point>() : Found->Points;
}

double Run::total(std::string_view Key) const {
  double Sum = 0;
  for (const Point &Each : curve(Key))
    Sum += Each.Value > 0 ? Each.Value : 0;
  return Sum;
}

Run readRun(const std::string &Folder) {
  const fs::path Log = fs::path(Folder) / run_files::Log;
  if (!fs::exists(Log))
    throw Error(Folder + " is not a run: it holds no metrics.jsonl; give a "
                         "folder that `train --out` wrote");
  Run Read{Folder};
  std::ifstream File = openFile(Log);
  std::string Line;
  for (size_t Number = 1; std::getline(File, Line); ++Number)
    // A trainer may be writing the last line.
    if (!Line.empty() && (!File.eof() || Line.ends_with('}')))
      withJson(Line, Log.string() + ":" + std::to_string(Number),
               [&](const Json &Epoch) { addEpoch(Epoch, Read); });
  withFileIfAny(fs::path(Folder) / run_files::Settings,
                [&](const Json &All) { addSettings(All, Read); });
  const fs::path Step = fs::path(Folder) / run_files::Step;
  withFileIfAny(Step, [&](const Json &All) { addStep(All, Step, Read); });
  return Read;
}

} // namespace gnnc::report
