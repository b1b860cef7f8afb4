#include "runtime/train/Progress.h"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace gnnc {
namespace {

constexpr double RedrawSeconds = 0.1, LineSeconds = 1;
constexpr size_t BarWidth = 16;

bool canRedraw() {
  const char *Terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 &&
         (!Terminal || std::string_view(Terminal) != "dumb");
}

size_t terminalWidth() {
  winsize Size{};
  bool Known = ioctl(STDERR_FILENO, TIOCGWINSZ, &Size) == 0 && Size.ws_col > 0;
  return Known ? Size.ws_col : 80;
}

std::string formatDuration(double Seconds) {
  auto Whole = static_cast<int64_t>(Seconds);
  if (Whole < 3600)
    return fmt::format("{}:{:02}", Whole / 60, Whole % 60);
  return fmt::format("{}:{:02}:{:02}", Whole / 3600, Whole / 60 % 60,
                     Whole % 60);
}

} // namespace

Progress::Progress(int64_t Epochs, bool Shows)
    : Epochs(Epochs), Shows(Shows), OnTerminal(Shows && canRedraw()) {}

void Progress::startAfter(int64_t Resumed) {
  Earlier = Done = Shown = Resumed;
  Total = {};
}

void Progress::batchDone(int64_t Finished, int64_t Batches) {
  if (OnTerminal && SinceShown.seconds() >= RedrawSeconds)
    draw(static_cast<double>(Finished) / static_cast<double>(Batches));
}

void Progress::epochDone(const Scores &Epoch) {
  if (!Shows)
    return;
  ++Done;
  Summary.clear();
  for (const auto &[Name, Value] : Epoch.Entries)
    if (Name == "loss" || (Name.starts_with("val_") && !std::isnan(Value)) ||
        (Name == "skipped_steps" && Value > 0))
      Summary += fmt::format("  {} {:.4g}", Name, Value);
  if (Done == Earlier + 1 ||
      SinceShown.seconds() >= (OnTerminal ? RedrawSeconds : LineSeconds))
    OnTerminal ? draw(0) : print();
}

void Progress::finish() {
  if (Shown != Done)
    OnTerminal ? draw(0) : print();
  if (LineOpen)
    std::fputc('\n', stderr);
  LineOpen = false;
}

void Progress::draw(double PartOfEpoch) {
  double Share =
      (static_cast<double>(Done) + PartOfEpoch) / static_cast<double>(Epochs);
  double Before = static_cast<double>(Earlier) / static_cast<double>(Epochs);
  std::string Bar(static_cast<size_t>(Share * BarWidth), '=');
  std::string Line = fmt::format(
      "[{:{}}] {}/{}  {} left{}", Bar, BarWidth, Done, Epochs,
      formatDuration(Total.seconds() * (1 - Share) / (Share - Before)),
      Summary);
  // A line that wraps cannot be redrawn.
  Line.resize(std::min(Line.size(), terminalWidth() - 1));
  std::fputs(("\r" + Line + "\x1b[K").c_str(), stderr);
  LineOpen = true;
  Shown = Done;
  SinceShown = {};
}

void Progress::print() {
  std::fputs(fmt::format("epoch {}/{}{}\n", Done, Epochs, Summary).c_str(),
             stderr);
  Shown = Done;
  SinceShown = {};
}

} // namespace gnnc
