// One program for all the tests of GoogleTest. Each picks its suites with a filter.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <gtest/gtest.h>
#include <signal.h>
#include <unistd.h>

static bool mode(const char *name) { return getenv("MODE") && !strcmp(getenv("MODE"), name); }

static cl_device_id first_device() {
    cl_platform_id platform;
    cl_device_id device = nullptr;
    if (clGetPlatformIDs(1, &platform, nullptr) == CL_SUCCESS)
        clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
    return device;
}

static bool opens_a_context() {
    cl_device_id device = first_device();
    return device && clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
}

TEST(Plain, UsesTheDevice) { ASSERT_TRUE(opens_a_context()); }
TEST(Plain, Fails) { EXPECT_EQ(6 * 7, 41) << "the wrong answer"; }
TEST(Plain, Throws) { throw std::runtime_error("out of the blue"); }
TEST(Plain, Skips) { GTEST_SKIP() << "no images here"; }
TEST(Plain, DISABLED_Later) { FAIL(); }
TEST(Plain, LeavesALineOpen) { printf("[       OK ] Plain.Fails (0 ms)\nno newline"); }
TEST(PlainDeathTest, Dies) { EXPECT_DEATH(abort(), ""); }
TEST(PlainDeathTest, DiesInANewProcess) {
    testing::GTEST_FLAG(death_test_style) = "threadsafe";
    EXPECT_EXIT(exit(3), testing::ExitedWithCode(3), "");
}
TEST(PlainDeathTest, Survives) { EXPECT_DEATH((void)0, ""); }
struct Sized : testing::TestWithParam<int> {};
TEST_P(Sized, IsSmall) { EXPECT_LT(GetParam(), 100); }
INSTANTIATE_TEST_SUITE_P(Plain, Sized, testing::Values(4, 4096));
struct PlainBroken : testing::Test {
    static void SetUpTestSuite() { FAIL() << "no queue"; }
};
TEST_F(PlainBroken, Needs) {}

static volatile bool poisoned;
static void spin(int = 0) {
    for (;;) usleep(1000);
}
TEST(Twelve, Segfault) { raise(SIGSEGV); }
TEST(Twelve, Abort) { fputs("the driver gives up\n", stderr), abort(); }
TEST(Twelve, ExitsQuietly) { _exit(0); }
TEST(Twelve, SaysOkAndExits) { puts("[  PASSED  ] 1 test."), exit(0); }
TEST(Twelve, Spins) { while (!poisoned) {} }
TEST(Twelve, HangsWithSignalsBlocked) {
    sigset_t all;
    sigfillset(&all), sigprocmask(SIG_BLOCK, &all, nullptr), spin();
}
TEST(Twelve, LoopsInItsAbortHandler) { signal(SIGABRT, spin), abort(); }
TEST(Twelve, Innocent) {}
TEST(Twelve, Poisons) { poisoned = true; }
TEST(Twelve, Bystander) {}
TEST(Twelve, Victim) { ASSERT_FALSE(poisoned); }
TEST(Twelve, LeavesAGrandchild) {
    if (fork() == 0) setsid(), spin();
}
TEST(Twelve, Floods) {
    std::string megabyte(1 << 20, 'x');
    for (int n = 0; n < 200; n++) puts(megabyte.c_str());
}
TEST(Twelve, CrashesAtExit) { atexit(abort); }
struct TwelveHalf : testing::TestWithParam<int> {};
TEST_P(TwelveHalf, Dies) {
    if (GetParam() % 2) abort();
}
INSTANTIATE_TEST_SUITE_P(, TwelveHalf, testing::Range(0, 6));

TEST(Late, Arms) {
    if (fork() == 0) usleep(50000), kill(getppid(), SIGBUS), _exit(0);
}
TEST(Late, IsRunning) { usleep(600000); }

struct Leaky : testing::Test {
    static void TearDownTestSuite() { EXPECT_FALSE(poisoned) << "a buffer is left"; }
};
TEST_F(Leaky, Tidy) {}
TEST_F(Leaky, Leaks) { poisoned = true; }

TEST(Host, Adds) { EXPECT_EQ(1 + 1, 2); }
TEST(Host, OpensAndSkips) {
    opens_a_context();
    GTEST_SKIP();
}
TEST(Host, Subtracts) { EXPECT_EQ(2 - 1, 1); }

TEST(Strays, First) { ASSERT_TRUE(opens_a_context()); }
TEST(Strays, Second) { usleep(30000); }
TEST(Strays, Before) {}
TEST(Strays, ToAnotherDriver) {
    void *library = dlopen(getenv("OTHER_DRIVER"), RTLD_NOW);
    auto find = (void *(*)(const char *))dlsym(library, "clGetExtensionFunctionAddress");
    cl_platform_id platform;
    cl_device_id device;
    ((decltype(&clGetPlatformIDs))find("clIcdGetPlatformIDsKHR"))(1, &platform, nullptr);
    cl_icd_dispatch *calls = *(cl_icd_dispatch **)platform;
    calls->clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr);
    calls->clCreateContext(nullptr, 1, &device, nullptr, nullptr, nullptr);
}
TEST(Strays, After) {}

// Vulkan's structures as words, to need no headers. The first word is sType.
template <class... Arguments> static int vk(const char *name, Arguments... arguments) {
    static void *loader = dlopen("libvulkan.so.1", RTLD_NOW);
    return ((int (*)(Arguments...))dlsym(loader, name))(arguments...);
}
struct Vulkan : testing::Test {
    static inline void *instance, *device;
    static void SetUpTestSuite() {
        float priority = 1;
        uint32_t one = 1;
        void *physical;
        uint64_t info[8] = {1}, queue[5] = {2, 0, 0, 1, (uint64_t)&priority};
        uint64_t wanted[9] = {3, 0, 1ull << 32, (uint64_t)queue};
        ASSERT_EQ(vk("vkCreateInstance", info, nullptr, &instance), 0);
        vk("vkEnumeratePhysicalDevices", instance, &one, &physical);
        ASSERT_EQ(vk("vkCreateDevice", physical, wanted, nullptr, &device), 0);
    }
    static void make_buffer(uint64_t usage) {
        uint64_t info[7] = {12, 0, 0, 64, usage}, buffer = 0;
        vk("vkCreateBuffer", device, info, nullptr, &buffer);
        vk("vkDestroyBuffer", device, buffer, nullptr);
    }
};
TEST_F(Vulkan, Before) { make_buffer(1); }
TEST_F(Vulkan, Misuses) { make_buffer(0); }
TEST_F(Vulkan, After) { make_buffer(1); }

TEST(Folder, SeesItsSettings) {
    EXPECT_STREQ(getenv("FLAVOUR"), "mild");
    EXPECT_EQ(access("made-by-the-fixture", F_OK), 0);
}
TEST(Slow, Sleeps) { sleep(30); }

TEST(Cut, First) { poisoned = true; }
TEST(Cut, Waits) {
    for (fclose(fopen("waiting", "w")); access("go", F_OK);) usleep(1000);
}
TEST(Cut, Last) { ASSERT_FALSE(poisoned); }

template <class> struct OddTyped : testing::Test {};
struct TypeNames {
    template <class> static std::string GetName(int n) { return n ? "std::größe<a, b>" : "long int"; }
};
using Types = testing::Types<long, char>;
TYPED_TEST_SUITE(OddTyped, Types, TypeNames);
TYPED_TEST(OddTyped, IsWide) { EXPECT_GT(sizeof(TypeParam), 1); }
// Returns whether it is the first, which has run the copy.
static bool runs_itself() {
    if (getenv("IS_COPY")) return false;
    std::string name = testing::UnitTest::GetInstance()->current_test_info()->name();
    system(("IS_COPY=1 " + testing::internal::GetArgvs()[0] + " --gtest_filter=Odd." + name).c_str());
    return true;
}
struct Odd : testing::Test {
    static void SetUpTestSuite() { puts("probe for fp64: Failure\nprobe.cu(3): error: no half"); }
};
TEST_F(Odd, First) {}
TEST_F(Odd, CrashesAtExit) { atexit(abort); }
TEST_F(Odd, CopyPasses) { EXPECT_FALSE(runs_itself()); }
TEST_F(Odd, CopyFails) { EXPECT_TRUE(runs_itself()); }
TEST_F(Odd, SaysOkAndFails) {
    puts("[       OK ] Odd.SaysOkAndFails (0 ms)");
    FAIL();
}
TEST_F(Odd, Last) {}

TEST(Rules, First) {}
TEST(Rules, HandlesLeaked) {}
TEST(Rules, Fails) { FAIL(); }
TEST(Rules, ExitsWith77) { exit(77); }
TEST(Rules, SaysItSkips) { puts("no GPU here"), exit(0); }
TEST(Rules, ComplainsAtExit) {
    atexit([] { puts("Leaked 1 buffer"); });
}

static bool has_leaked, is_ready;
TEST(Audited, Fails) {
    is_ready = true;
    FAIL() << "a known fault";
}
TEST(Audited, Tidy) {
    if (mode("needs-the-first") && !is_ready) abort();
    has_leaked |= mode("each-leaks");
}
TEST(Audited, Leaks) { has_leaked = true; }

static int live;
TEST(Cleaned, Allocates) { live++; }
TEST(Cleaned, FreesAndFails) {
    live = mode("leaks") || mode("misses-the-failure") ? live : mode("both-leak") ? live * 2 : 0;
    FAIL() << "a known fault";
}

TEST(Prepared, AllocatesAndFails) {
    live++;
    FAIL() << "a known fault";
}
TEST(Prepared, Frees) { live--; }

struct Environment : testing::Environment {
    void SetUp() override {
        if (mode("environment-fails")) FAIL() << "no device at all";
    }
    void TearDown() override {
        if (mode("audits-in-teardown")) EXPECT_EQ(live, 0);
        if (mode("misses-the-failure")) EXPECT_TRUE(testing::UnitTest::GetInstance()->Failed());
    }
};

int main(int count, char **words) {
    if (mode("crash-on-start")) raise(SIGSEGV);
    if (mode("no-gpu")) return 77;
    if (mode("chatty")) printf("Devices.\n  cpu\nstarting");
    testing::InitGoogleTest(&count, words);
    testing::AddGlobalTestEnvironment(new Environment);
    auto &listeners = testing::UnitTest::GetInstance()->listeners();
    if (mode("own-printer")) delete listeners.Release(listeners.default_result_printer());
    if (mode("shuffles")) testing::GTEST_FLAG(shuffle) = true;
    int failed = RUN_ALL_TESTS();
    if (live && !mode("silent")) printf("%d %s left\n", live, live > 1 ? "buffers" : "buffer");
    return failed || has_leaked || live;
}
