#include "importer/partition/CutReport.h"

#include "runtime/data/Schema.h"
#include "runtime/data/Shards.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace gnnc::importer {
namespace {

int64_t sumOfParts(const std::vector<int64_t> &Counts) {
  return std::accumulate(Counts.begin(), Counts.end(), int64_t{0});
}

std::string reportLine(std::string_view Label, const std::string &Value) {
  return fmt::format("  {:<13}{}\n", Label, Value);
}

std::string shareOf(int64_t Some, int64_t All, std::string_view Noun) {
  return fmt::format("{} {} {} ({:.1f}%)", Some, Noun, All,
                     100. * static_cast<double>(Some) /
                         static_cast<double>(std::max<int64_t>(All, 1)));
}

/// Nothing if all are 0.
std::string balanceLine(const std::string &What,
                        const std::vector<int64_t> &Counts) {
  const int64_t Total = sumOfParts(Counts);
  if (Total == 0)
    return "";
  const int64_t Largest = std::ranges::max(Counts) * std::ssize(Counts);
  return reportLine("largest part", fmt::format("{:.3f} times the mean in {}",
                                                static_cast<double>(Largest) /
                                                    static_cast<double>(Total),
                                                What));
}

} // namespace

void CutReport::add(const data::Dataset &Part) {
  bool OwnsAny = false;
  for (size_t I = 0; I < Sizes.size(); ++I) {
    const data::Table &Rows = Part.Tables[I];
    const auto Splits = Rows.Splits->span();
    int64_t Training = 0;
    for (int32_t Row = 0; Row < std::ssize(Splits); ++Row)
      if (Splits[Row] == data::Split::Train && data::owns(Part, Rows, Row))
        ++Training;
    Sizes[I].Owned.push_back(Rows.InPart->Owned);
    Sizes[I].Training.push_back(Training);
    Sizes[I].Others.push_back(Rows.Rows - Rows.InPart->Owned);
    OwnsAny |= Rows.InPart->Owned > 0;
  }
  Empty += OwnsAny ? 0 : 1;
  Last = *Part.Part;
}

std::string CutReport::describeSet(size_t Table) const {
  const data::Table &Rows = Whole.Tables[Table];
  const auto &[Owned, Training, Others] = Sizes[Table];
  const bool IsEdges = Rows.Kind == plan::TableKind::Edges;
  const auto Line = [&](const std::string &Label, int64_t Own, int64_t Train,
                        int64_t Other) {
    return reportLine(
        Label, fmt::format(
                   "{} owned, {}{} {}", Own,
                   Rows.Splits->empty() ? "" : fmt::format("{} train, ", Train),
                   Other, IsEdges ? "cut" : "in the halo"));
  };
  std::string Text = data::describe(data::shapeOf(Whole, Rows)) + "\n";
  for (size_t Part = 0; Part < Owned.size(); ++Part)
    Text += Line(fmt::format("part {}", Part), Owned[Part], Training[Part],
                 Others[Part]);
  return Text +
         Line("all", Rows.Rows, sumOfParts(Training), sumOfParts(Others));
}

std::vector<int64_t>
CutReport::sumOver(bool Edges, std::vector<int64_t> Counts::*Which) const {
  std::vector<int64_t> Sums(Last.Parts);
  for (size_t I = 0; I < Sizes.size(); ++I)
    if ((Whole.Tables[I].Kind == plan::TableKind::Edges) == Edges)
      std::ranges::transform(Sums, Sizes[I].*Which, Sums.begin(), std::plus());
  return Sums;
}

std::string CutReport::text(const std::string &Method) const {
  std::string Text, Training;
  for (size_t I = 0; I < Sizes.size(); ++I) {
    Text += describeSet(I);
    if (const data::Table &Rows = Whole.Tables[I];
        Rows.Kind != plan::TableKind::Edges)
      Training +=
          balanceLine("training rows of " + Rows.Name, Sizes[I].Training);
  }
  const auto Nodes = sumOver(/*Edges=*/false, &Counts::Owned);
  const auto Edges = sumOver(/*Edges=*/true, &Counts::Owned);
  const int64_t Halo = sumOfParts(sumOver(/*Edges=*/false, &Counts::Others));
  const int64_t Cut = sumOfParts(sumOver(/*Edges=*/true, &Counts::Others));
  return Text + fmt::format("cut {:016x}\n", Last.Cut) +
         reportLine("method", Method) +
         reportLine("cut edges", shareOf(Cut, sumOfParts(Edges), "of")) +
         reportLine("halo rows", shareOf(Halo, sumOfParts(Nodes), "beside")) +
         balanceLine("nodes", Nodes) + balanceLine("edges", Edges) + Training +
         balanceLine("training edges",
                     sumOver(/*Edges=*/true, &Counts::Training));
}

} // namespace gnnc::importer
