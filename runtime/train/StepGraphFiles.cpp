// The step's graph as JSON and Graphviz text, and its traces.

#include "runtime/abi/SharedJson.h"
#include "runtime/support/AtomicFile.h"
#include "runtime/support/Error.h"
#include "runtime/support/MappedFile.h"
#include "runtime/support/Places.h"
#include "runtime/train/StepGraph.h"

#include <fmt/format.h>

namespace gnnc {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr double Microseconds = 1e6;

/// A file's name may hold anything.
std::string escapedForDot(std::string_view Text) {
  std::string Escaped;
  for (char Next : Text) {
    if (Next == '"' || Next == '\\')
      Escaped += '\\';
    Escaped +=
        Next == '&' ? "&amp;" : std::string(1, Next == '\n' ? ' ' : Next);
  }
  return Escaped;
}

double medianOf(std::vector<double> &Values) {
  std::ranges::sort(Values);
  return Values[Values.size() / 2];
}

std::string labelOf(const StepNode &Node) {
  std::string Figures = formatBytes(Node.Bytes);
  if (Node.Operations > 0)
    Figures += fmt::format(", {:.3g} Mop", Node.Operations / 1e6);
  if (Node.Seconds)
    Figures += fmt::format(", {:.3g} ms", *Node.Seconds * 1e3);
  return escapedForDot(Node.Name) + "\\n" + Figures +
         (Node.Places.empty()
              ? ""
              : "\\n" + escapedForDot(joinPlaces(Node.Places, /*Longest=*/40)));
}

} // namespace

std::string formatAsJson(const StepGraph &Graph,
                         std::optional<double> Predicted) {
  OrderedJson Nodes = OrderedJson::array();
  for (const StepNode &Node : Graph.nodes()) {
    OrderedJson Entry = {{"id", Node.Id},
                         {"name", Node.Name},
                         {"kind", Node.Kind},
                         {"resource", Node.Resource},
                         {"bytes", Node.Bytes},
                         {"operations", Node.Operations},
                         {"source", Node.Places},
                         {"once", Node.Once},
                         {"after", OrderedJson::array()}};
    for (size_t Before : Node.After)
      Entry["after"].push_back(Graph.nodes()[Before].Id);
    if (Node.Seconds) {
      Entry["seconds"] = *Node.Seconds;
      Entry["critical"] = Node.Critical;
    }
    Nodes.push_back(std::move(Entry));
  }
  OrderedJson All = {{"format_version", 1}, {"nodes", Nodes}};
  if (Predicted)
    All["predicted_seconds"] = *Predicted;
  return plan::jsonText(All, 2) + "\n";
}

std::string formatAsDot(const StepGraph &Graph) {
  const std::map<std::string, const char *> Colours = {{"host", "#fde9c4"},
                                                       {"bus", "#e4dcf5"},
                                                       {"device", "#dcecf7"},
                                                       {"network", "#d7f0d5"}};
  std::string Text = "digraph step {\n  ranksep=0.25;\n  nodesep=0.2;\n"
                     "  node [shape=box, fontname=Helvetica, fontsize=10, "
                     "margin=\"0.08,0.04\"];\n"
                     "  edge [color=\"#888888\", arrowsize=0.6];\n";
  const char *Marked = "color=\"#c0392b\", penwidth=2";
  const std::vector<StepNode> &Nodes = Graph.nodes();
  for (const StepNode &Node : Nodes) {
    std::string Id = escapedForDot(Node.Id);
    Text += fmt::format(
        "  \"{}\" [label=\"{}\", style=\"filled{}\", fillcolor=\"{}\"{}{}];\n",
        Id, labelOf(Node), Node.Once ? ",dashed" : "",
        Colours.at(Node.Resource), Node.Critical ? ", " : "",
        Node.Critical ? Marked : "");
    for (size_t Before : Node.After)
      Text += fmt::format(
          "  \"{}\" -> \"{}\" [{}];\n", escapedForDot(Nodes[Before].Id), Id,
          Node.Critical && Nodes[Before].Critical ? Marked : "");
  }
  return Text + "}\n";
}

static TraceSetting settingIn(const nlohmann::json &Given) {
  auto Mean = [&](const char *Key) {
    return std::max(Given.at(Key).get<double>(), 0.0);
  };
  return {Given.at("threads"),
          Mean("rows"),
          Mean("fetched_bytes"),
          Mean("fetch_rounds"),
          Given.at("placement"),
          Given.value("work", decltype(TraceSetting::Work)())};
}

TraceFile::TraceFile(const std::filesystem::path &Path) : Path(Path) {
  const std::string Failure =
      Path.string() + " is not a trace from `train --trace`: ";
  MappedFile File(Path);
  std::map<int, TracedRank> ByRank;
  try {
    const auto Parsed = nlohmann::json::parse(File.bytes());
    for (const auto &Event : Parsed.at("traceEvents")) {
      TracedRank &Own = ByRank[Event.at("pid")];
      const auto &Details = Event.at("args");
      if (Event.at("ph") == "X")
        Own.Seconds[{Details.at("id"), Event.at("name")}].push_back(
            std::max(Event.at("dur").get<double>(), 0.0) / Microseconds);
      else if (Details.contains("threads"))
        Own.Setting = settingIn(Details);
    }
  } catch (const nlohmann::json::exception &Problem) {
    throw Error(Failure + Problem.what());
  }
  for (auto &[Rank, Own] : ByRank)
    Ranks.push_back(std::move(Own));
  if (Ranks.empty())
    throw Error(Failure + "it has no events");
}

void TraceFile::refuseWithout(const StepNode &Node) const {
  throw Error(Path.string() + " has no time for " + quote(Node.Name) +
              "; trace this model again, with the --device, --ranks and batch "
              "settings that `plan` is given, since they decide the step");
}

std::span<const double> TracedRank::secondsOf(const StepNode &Node) const {
  auto Found = Seconds.find({Node.Id, Node.Name});
  return Found == Seconds.end() ? std::span<const double>() : Found->second;
}

void StepGraph::addTimes(const TraceFile &Traced, bool AnyRanks) {
  for (StepNode &Node : Nodes) {
    std::vector<double> Times;
    for (const TracedRank &Rank : Traced.Ranks)
      std::ranges::copy(Rank.secondsOf(Node), std::back_inserter(Times));
    if (!Times.empty())
      Node.Seconds = medianOf(Times);
    else if (!Node.Once && !(AnyRanks && Node.Resource == "network"))
      Traced.refuseWithout(Node);
  }
  markCriticalPath();
}

void StepGraph::addTimes(const Trace &Own) {
  std::map<std::string, std::vector<double>> Times;
  for (const Trace::Span &Span : Own.Spans)
    Times[Span.Id].push_back(Span.End - Span.Start);
  for (StepNode &Node : Nodes)
    if (auto Found = Times.find(Node.Id); Found != Times.end())
      Node.Seconds = medianOf(Found->second);
  markCriticalPath();
}

void writeTrace(const std::filesystem::path &Path, const StepGraph &Graph,
                const Trace &Own, const TraceSetting &Setting, double Start,
                Ranks &Peers) {
  const std::vector<std::string> Lanes = {"host", "bus", "device", "network"};
  int Rank = Peers.Self.Rank;
  OrderedJson Events = {{{"name", "process_name"},
                         {"ph", "M"},
                         {"pid", Rank},
                         {"args",
                          {{"name", "rank " + std::to_string(Rank)},
                           {"threads", Setting.Threads},
                           {"rows", Setting.Rows},
                           {"fetched_bytes", Setting.FetchedBytes},
                           {"fetch_rounds", Setting.FetchRounds},
                           {"placement", Setting.Placed},
                           {"work", Setting.Work}}}}};
  for (size_t Lane = 0; Lane < Lanes.size(); ++Lane)
    Events.push_back({{"name", "thread_name"},
                      {"ph", "M"},
                      {"pid", Rank},
                      {"tid", Lane},
                      {"args", {{"name", Lanes[Lane]}}}});
  for (const Trace::Span &Span : Own.Spans) {
    auto Node = std::ranges::find(Graph.nodes(), Span.Id, &StepNode::Id);
    if (Node != Graph.nodes().end())
      Events.push_back(
          {{"name", Node->Name},
           {"cat", Node->Kind},
           {"ph", "X"},
           {"ts", (Span.Start - Start) * Microseconds},
           {"dur", (Span.End - Span.Start) * Microseconds},
           {"pid", Rank},
           {"tid", std::ranges::find(Lanes, Node->Resource) - Lanes.begin()},
           {"args", {{"id", Node->Id}, {"source", Node->Places}}}});
  }
  OrderedJson All = OrderedJson::array();
  for (const std::string &Part : Peers.gatherBytes(plan::jsonText(Events)))
    for (OrderedJson &Event : OrderedJson::parse(Part))
      All.push_back(std::move(Event));
  if (Peers.leads())
    writeFileAtomically(
        Path, plan::jsonText(OrderedJson{{"traceEvents", All}}) + "\n");
}

} // namespace gnnc
