#include "runtime/train/balance/ShareLog.h"

#include "runtime/support/Error.h"
#include "runtime/train/placement/JsonInput.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <iterator>

namespace gnnc {

std::string findFaultInShares(std::span<const double> Shares, double Largest) {
  constexpr double SumRounding = 1e-6, ShareRounding = 1e-12;
  double Total = 0;
  for (size_t Rank = 0; Rank < Shares.size(); Total += Shares[Rank++])
    if (!(Shares[Rank] >= 0 && Shares[Rank] <= Largest + ShareRounding))
      return fmt::format(
          "the share of rank {} is {}, and must be from 0 to {:g}", Rank,
          Shares[Rank], Largest);
  return std::abs(Total - 1) <= SumRounding
             ? ""
             : fmt::format("the shares add up to {}, and not to 1", Total);
}

// fmt prints the digits that give the same double back.
ShareDecision ShareDecision::make(int64_t Step, std::vector<double> Shares,
                                  std::span<const GnncRankLoad> Loads) {
  std::string Line = fmt::format("{{\"step\":{},\"shares\":[{}]", Step,
                                 fmt::join(Shares, ","));
  std::vector<int64_t> Rows;
  std::vector<double> Seconds;
  for (const GnncRankLoad &Load : Loads) {
    Rows.push_back(Load.Rows);
    Seconds.push_back(Load.BusySeconds);
  }
  if (!Loads.empty())
    Line += fmt::format(",\"rows\":[{}],\"busy_seconds\":[{:.4g}]",
                        fmt::join(Rows, ","), fmt::join(Seconds, ","));
  return {Step, std::move(Shares), Line + "}\n"};
}

static ShareDecision readDecision(const JsonInput &Line,
                                  std::span<const ShareDecision> Earlier) {
  constexpr int64_t LastStep = int64_t{1} << 53;
  Line.allowOnly({"step", "shares", "rows", "busy_seconds"});
  ShareDecision Next{Line.at("step").whole(0, LastStep)};
  if (Earlier.empty() ? Next.Step != 0 : Next.Step <= Earlier.back().Step)
    Line.at("step").fail("the steps must start at 0, and rise");
  for (const JsonInput &Share : Line.at("shares").items())
    Next.Shares.push_back(Share.number(0, 2));
  if (std::string Fault = findFaultInShares(Next.Shares, 1); !Fault.empty())
    Line.fail(Fault);
  return Next;
}

ShareLog ShareLog::parse(std::string_view Text, const std::string &Origin) {
  ShareLog Log;
  for (int Number = 1; !Text.empty(); ++Number) {
    std::string_view Spelled = Text.substr(0, Text.find('\n'));
    Text.remove_prefix(std::min(Spelled.size() + 1, Text.size()));
    if (Number > 1 && Spelled.empty())
      continue;
    const JsonInput Line(Spelled, fmt::format("{}:{}", Origin, Number));
    if (Number > 1) {
      Log.Decisions.push_back(readDecision(Line, Log.Decisions));
      Log.Decisions.back().Line = std::string(Spelled) + "\n";
      continue;
    }
    Line.checkVersion();
    Line.allowOnly({"format_version", "largest_share"});
    if (std::optional<JsonInput> Largest = Line.find("largest_share"))
      Log.LargestShare = Largest->number(0, 1);
  }
  if (Log.Decisions.empty())
    throw Error(Origin + " holds no shares");
  return Log;
}

std::string ShareLog::text() const {
  std::string Text = "{\"format_version\":1";
  if (LargestShare)
    Text += fmt::format(",\"largest_share\":{}", *LargestShare);
  Text += "}\n";
  for (const ShareDecision &Each : Decisions)
    Text += Each.Line;
  return Text;
}

const ShareDecision &ShareLog::at(int64_t Step) const {
  return *std::prev(
      std::ranges::upper_bound(Decisions, Step, {}, &ShareDecision::Step));
}

} // namespace gnnc
