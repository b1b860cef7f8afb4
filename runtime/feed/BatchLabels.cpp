#include "runtime/feed/BatchLabels.h"

namespace gnnc {

LabelColumns::LabelColumns(const plan::Plan &Plan, const plan::Program &Program,
                           const std::function<bool(SetId)> &IsWanted) {
  for (const plan::Requirement &Each : Program.Requirements)
    if (Each.Set && IsWanted(Each.Set) &&
        Plan.Sets[wholeSetOf(Plan, Each.Set)].Kind == plan::SetKind::Table)
      GlobalIds[Each.Set] = nullptr;
  for (const plan::Result &Each : Program.Results) {
    if (!Each.Set || !IsWanted(Each.Set))
      continue;
    if (Each.Kind == plan::ResultKind::Output)
      GlobalIds[Each.Set] = nullptr;
    else
      Splits[Each.Set] = nullptr;
  }
}

void LabelColumns::find(Structure &Graph) {
  for (auto &[Set, Values] : Splits)
    Values = Graph.splits(Set).Data;
  for (auto &[Set, Values] : GlobalIds)
    Values = Graph.globalIds(Set).Data;
}

void LabelColumns::read(Device *From, const PerSet<int64_t> &Rows,
                        BatchLabels &Out) const {
  auto Copy = [&](const auto &Columns, auto &Lists) {
    for (auto [Set, Values] : Columns) {
      Lists[Set].resize(Rows[Set]);
      std::span To = std::as_writable_bytes(std::span(Lists[Set]));
      if (From)
        From->download(To.data(), toAddress(Values), To.size());
      else
        std::ranges::copy(std::as_bytes(std::span(Values, Rows[Set])),
                          To.begin());
    }
  };
  Copy(Splits, Out.Splits);
  Copy(GlobalIds, Out.GlobalIds);
}

} // namespace gnnc
