// A leak whose stack has mangled names.

namespace shop
{
struct Cart {
    int *volatile items = nullptr;

    __attribute__((noinline)) void fill(int count)
    {
        for (int i = 0; i < count; i++)
            items = new int[25];
        items = nullptr;
    } // NOLINT(clang-analyzer-cplusplus.NewDeleteLeaks): the leak is the test.
};
} // namespace shop

int main(int count, char **)
{
    shop::Cart().fill(100 * count);
}
