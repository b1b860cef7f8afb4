#ifndef GNNC_TEST_DATA_EXPECT_H
#define GNNC_TEST_DATA_EXPECT_H

#include "test/data/Fixture.h"

#include <gtest/gtest.h>

namespace gnnc::test {

inline testing::AssertionResult has(const std::string &Text,
                                    const std::string &Part) {
  return Text.find(Part) != std::string::npos ? testing::AssertionSuccess()
                                              : testing::AssertionFailure()
                                                    << "\"" << Part
                                                    << "\" is not in: " << Text;
}

/// Loads `Text` as the file `Name` of the node table "n".
inline std::string loadNodes(const std::string &Text, Fields Own = {},
                             const std::string &Name = "n.csv") {
  return Folder(Folder::Files{{Name, Text}}).load({nodes("n", std::move(Own))});
}

/// What `Action` prints to standard error.
template <typename Function> std::string messagesOf(Function Action) {
  testing::internal::CaptureStderr();
  Action();
  return testing::internal::GetCapturedStderr();
}

} // namespace gnnc::test

#endif
