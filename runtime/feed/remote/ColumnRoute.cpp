#include "runtime/feed/remote/ColumnRoute.h"

#include <cstring>

namespace gnnc {

static size_t bytesOfARow(const ColumnRoute::Columns &All) {
  size_t Bytes = 0;
  for (const RawColumn &Each : All)
    Bytes += Each.RowBytes;
  return Bytes;
}

static void copyStrided(char *To, size_t ToStride, const char *From,
                        size_t FromStride, size_t Bytes, size_t Rows) {
  // Most columns have one word, and a constant size saves a call for each.
  if (Bytes == sizeof(int32_t))
    for (size_t Row = 0; Row < Rows; ++Row)
      std::memcpy(To + (Row * ToStride), From + (Row * FromStride),
                  sizeof(int32_t));
  else if (Bytes > 0)
    for (size_t Row = 0; Row < Rows; ++Row)
      std::memcpy(To + (Row * ToStride), From + (Row * FromStride), Bytes);
}

static std::vector<char> interleave(const ColumnRoute::Columns &All,
                                    size_t Rows) {
  size_t Stride = bytesOfARow(All), At = 0;
  std::vector<char> Joined(Rows * Stride);
  for (const RawColumn &Each : All) {
    if (Rows > 0)
      copyStrided(Joined.data() + At, Stride, Each.as<char>(), Each.RowBytes,
                  Each.RowBytes, Rows);
    At += Each.RowBytes;
  }
  return Joined;
}

void ColumnRoute::separate(std::span<const char> Joined, Count Rows,
                           Columns &Into) {
  size_t Stride = bytesOfARow(Into), At = 0;
  for (RawColumn &Each : Into) {
    char *To = Each.RowBytes == 0
                   ? nullptr
                   : Ops.make<char>({(Rows.Most + 1) *
                                     static_cast<int64_t>(Each.RowBytes)})
                         .Data;
    if (Rows.Most > 0)
      copyStrided(To, Each.RowBytes, Joined.data() + At, Stride, Each.RowBytes,
                  Rows.Most);
    Each.Data = To;
    At += Each.RowBytes;
  }
}

ColumnRoute::Columns ColumnRoute::sendColumns(Columns Own) {
  const std::vector<char> Came =
      send<char>(interleave(Own, Order.size()), bytesOfARow(Own));
  separate(Came, came(), Own);
  return Own;
}

ColumnRoute::Columns ColumnRoute::answerColumns(Columns Answers) {
  const std::vector<char> Back =
      answer<char>(interleave(Answers, came().Most), bytesOfARow(Answers));
  separate(Back, {std::ssize(Order)}, Answers);
  return Answers;
}

} // namespace gnnc
