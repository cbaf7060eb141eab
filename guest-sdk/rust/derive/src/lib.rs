//! `#[derive(Data)]`. Use it through `mrwasm_sdk`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::ext::IdentExt;
use syn::{Data, DeriveInput, Error, Field, Fields, Index, parse_macro_input};

/// Lets a struct be a key or a value: each field becomes a column of its name.
///
/// As a key it sorts by its fields in order. Mark one `#[mrwasm(descending)]` to reverse it.
#[proc_macro_derive(Data, attributes(mrwasm))]
pub fn derive_data(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let input = parse_macro_input!(input as DeriveInput);
    expand(&input)
        .unwrap_or_else(Error::into_compile_error)
        .into()
}

fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let fields = named_fields(input)?;
    let name = &input.ident;
    let names: Vec<_> = fields.iter().flat_map(|field| &field.ident).collect();
    let labels = names.iter().map(|name| name.unraw().to_string());
    let types: Vec<_> = fields.iter().map(|field| &field.ty).collect();
    let descending = fields.iter().map(|field| is_descending(field));
    let descending = descending.collect::<syn::Result<Vec<_>>>()?;

    // The columns are nested pairs, (first, (second, ())), so there is no limit to their number.
    let pair = |rest, ty| quote!((<#ty as Data>::Columns, #rest));
    let columns = types.iter().rev().fold(quote!(()), pair);
    let places = (0..fields.len()).map(|depth| {
        let steps = std::iter::repeat_n(1, depth).chain([0]).map(Index::from);
        quote!(columns #(.#steps)*)
    });
    let places: Vec<_> = places.collect();

    Ok(quote! {
        const _: () = {
            use ::mrwasm_sdk::columns::Declared;
            use ::mrwasm_sdk::{Data, Put};

            impl Data for #name {
                type Columns = #columns;

                fn declare(_: &str, descending: bool, into: &mut Vec<Declared>) {
                    #(<#types as Data>::declare(#labels, descending != #descending, into);)*
                }

                #[inline]
                fn read(columns: &Self::Columns, row: usize) -> Self {
                    Self { #(#names: Data::read(&#places, row)),* }
                }

                #[inline]
                fn read_into(&mut self, columns: &Self::Columns, row: usize) {
                    #(self.#names.read_into(&#places, row);)*
                }

                #[inline]
                fn write(&self, columns: &mut Self::Columns, input: &[u8]) {
                    #(Data::write(&self.#names, &mut #places, input);)*
                }
            }

            impl Put<#name> for #name {
                #[inline]
                fn put(self, columns: &mut <Self as Data>::Columns, input: &[u8]) {
                    Data::write(&self, columns, input)
                }
            }

            impl Put<#name> for &#name {
                #[inline]
                fn put(self, columns: &mut <#name as Data>::Columns, input: &[u8]) {
                    Data::write(self, columns, input)
                }
            }
        };
    })
}

fn named_fields(input: &DeriveInput) -> syn::Result<Vec<&Field>> {
    match &input.data {
        Data::Struct(data)
            if matches!(data.fields, Fields::Named(_)) && input.generics.params.is_empty() =>
        {
            Ok(data.fields.iter().collect())
        }
        _ => Err(Error::new_spanned(
            &input.ident,
            "Data needs a struct with named fields and no generics; wrap other types in Json<T>",
        )),
    }
}

fn is_descending(field: &Field) -> syn::Result<bool> {
    let mut descending = false;
    for attribute in field.attrs.iter().filter(|it| it.path().is_ident("mrwasm")) {
        attribute.parse_nested_meta(|option| {
            descending = option.path.is_ident("descending");
            descending
                .then_some(())
                .ok_or_else(|| option.error("expected `descending`"))
        })?;
    }
    Ok(descending)
}
