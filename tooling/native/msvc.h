// Before Visual Studio 2022, /fp:precise lets the compiler fuse a multiply and an add, and no flag forbids it.
#pragma fp_contract(off)
