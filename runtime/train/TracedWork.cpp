#include "runtime/train/TracedWork.h"

#include "runtime/data/Shards.h"
#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gnnc {

std::map<std::string, std::string> describeWork(const Session &Model,
                                                const Settings &Given) {
  uint64_t Code = 0;
  for (const plan::Operation &Op : Model.plan().Outline)
    Code = hashBytes("", Code ^ Op.Hash);
  const data::Dataset &Data = Model.dataset();
  const Batching &Batch = Given.Batch;
  std::map<std::string, std::string> Work = {
      {"model", fmt::format("{:016x} in {}", Code, Model.plan().Precision)},
      {"cut", Data.Part ? fmt::format("{:016x}", Data.Part->Cut) : "none"},
      {"batch size", std::to_string(Batch.Size)},
      {"budget of graphs, nodes and edges",
       fmt::format("{}, {}, {}", Batch.Budget.Graphs, Batch.Budget.Nodes,
                   Batch.Budget.Edges)},
      {"time bound", Batch.Time.empty() ? "none" : Batch.Time}};
  for (const data::Table &Table : Data.Tables) {
    Work["number of rows of " + quote(Table.Name)] =
        std::to_string(data::wholeRows(Table));
    std::vector<int64_t> Fanout;
    for (const plan::Set &Set : Model.plan().Sets)
      for (auto Hop = std::ssize(Fanout); Hop < Set.Hop; ++Hop)
        Fanout.push_back(Batch.Neighbours.at(Table.Name, Hop));
    if (Table.Kind == plan::TableKind::Edges)
      Work["fanout on " + quote(Table.Name)] = fmt::format("{}", Fanout);
  }
  return Work;
}

void requireSameWork(const TraceFile &Traced, const Session &Model,
                     const Settings &Given) {
  const std::optional<TraceSetting> &Then = Traced.Ranks[0].Setting;
  for (const auto &[What, Now] : describeWork(Model, Given))
    if (Then && Then->Work.contains(What) && Then->Work.at(What) != Now)
      throw Error(fmt::format(
          "{} cannot predict this step, because its {} is {}, and this run's "
          "is {}; trace the model with the same data and batch settings",
          Traced.Path.string(), What, quote(Then->Work.at(What)), quote(Now)));
}

} // namespace gnnc
